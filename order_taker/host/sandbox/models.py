"""What each agent needs to reach its model from a sandbox. Login files rotate, so a copy would log the user out."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from order_taker.config import Agent
from order_taker.errors import Problem

CLAUDE_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
CLAUDE_SETTINGS = re.compile(r"ANTHROPIC_(BASE_URL|(\w+_)?MODEL)|CLAUDE_CODE_MAX_(RETRIES|OUTPUT_TOKENS)")
# Nothing but the model can be reached, so nothing else is tried.
CLAUDE_QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
CODEX_QUIET = {"check_for_update_on_startup": False, "analytics.enabled": False, "features.plugins": False}
CODEX_SETTINGS = ("model", "model_reasoning_effort", "model_context_window")
# These go on a command line, so none is one that can hold a secret.
CODEX_PROVIDER = ("name", "base_url", "env_key", "wire_api", "request_max_retries", "stream_max_retries")
OPENAI = {"name": "OpenAI", "base_url": "https://api.openai.com/v1", "env_key": "CODEX_API_KEY"}


class Access(NamedTuple):
    env: dict[str, str]
    host: str
    args: list[str]


def model_access(agent: Agent, environ: Mapping[str, str]) -> Access:
    return _claude(environ) if agent == "claude" else _codex(environ)


def _claude(environ: Mapping[str, str]) -> Access:
    if not (keys := {name: environ[name] for name in CLAUDE_KEYS if environ.get(name)}):
        raise _no_key("claude", "CLAUDE_CODE_OAUTH_TOKEN (`claude setup-token` makes one) or ANTHROPIC_API_KEY")
    settings = {name: value for name, value in environ.items() if CLAUDE_SETTINGS.fullmatch(name)}
    host = _host(environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com")
    return Access(keys | settings | CLAUDE_QUIET, host, [])


def _codex(environ: Mapping[str, str]) -> Access:
    own: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        home = Path(environ.get("CODEX_HOME") or Path(environ.get("HOME", ""), ".codex"))
        own = tomllib.loads((home / "config.toml").read_text(encoding="utf-8"))
    default = OPENAI | {"base_url": own.get("openai_base_url") or OPENAI["base_url"]}
    provider = own.get("model_providers", {}).get(own.get("model_provider"), default)
    provider = (default if provider.get("requires_openai_auth") else {"base_url": default["base_url"]}) | provider
    if (key := provider.get("env_key")) and not environ.get(key):
        raise _no_key("codex", key)
    settings = CODEX_QUIET | {name: own[name] for name in CODEX_SETTINGS if name in own}
    settings |= {"model_provider": "sandboxed"}
    settings |= {f"model_providers.sandboxed.{name}": provider[name] for name in CODEX_PROVIDER if name in provider}
    args = [word for name, value in settings.items() for word in ("-c", f"{name}={json.dumps(value)}")]
    return Access({key: environ[key]} if key else {}, _host(provider["base_url"]), args)


def _host(url: str) -> str:
    with suppress(ValueError):
        if (parts := urlsplit(url)).hostname:
            name = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
            return f"{name}:{parts.port or (80 if parts.scheme == 'http' else 443)}"
    raise Problem("The model's base URL names no host. Mend it in the agent's settings.")


def _no_key(agent: Agent, variable: str) -> Problem:
    return Problem(
        f"In the sandbox, {agent} cannot use its saved login. Set {variable} in the daemon's environment (for the "
        "service, with `systemctl --user edit order_taker` or `launchctl setenv`), and restart the daemon."
    )
