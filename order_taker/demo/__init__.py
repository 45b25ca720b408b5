"""The demo, and the local stand-in for GitHub that it runs against."""
