"""The dashboard: everything at a glance, in a terminal."""
