"""Runs, locks, git and workspaces. It takes plain requests, returns plain outcomes, and never touches the store."""
