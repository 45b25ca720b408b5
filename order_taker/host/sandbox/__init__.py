"""Runs everything that an agent can influence inside Anthropic's `srt`."""

from order_taker.host.sandbox.site import SandboxedSite, private_paths

__all__ = ["SandboxedSite", "private_paths"]
