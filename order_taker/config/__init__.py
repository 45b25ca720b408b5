"""Typed settings, and how they are read from the config file."""

from order_taker.config.reading import load, parse, repo_name
from order_taker.config.settings import (
    AGENTS,
    LOCAL,
    Agent,
    Config,
    ConfigFile,
    ForgeSettings,
    Gitea,
    GitHub,
    Repo,
    Settings,
)

__all__ = [
    "AGENTS",
    "LOCAL",
    "Agent",
    "Config",
    "ConfigFile",
    "ForgeSettings",
    "GitHub",
    "Gitea",
    "Repo",
    "Settings",
    "load",
    "parse",
    "repo_name",
]
