"""What every face shows and does: plain data from the projections, and requests appended to the log."""
