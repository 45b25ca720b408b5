"""What people did, turned into events. `hearing` is the one door in from GitHub."""
