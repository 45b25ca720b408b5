"""Measures speed and cost against the stand-in. docs/performance.md has the method."""
