"""What every forge offers, and what their clients share. `api.py` is the door, and `forges.py` chooses one."""
