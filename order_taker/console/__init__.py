"""The console: everything at a glance, in a browser."""
