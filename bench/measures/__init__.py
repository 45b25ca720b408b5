"""One module for each measure. Each has `measure()`, which yields rows; the runner finds it by its name."""
