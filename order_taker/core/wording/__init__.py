"""What the daemon itself says on GitHub."""
