"""Codex."""

import json
import re
import time
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from types import MappingProxyType

from order_taker.agents import codex_login
from order_taker.agents.base import (
    Cli,
    Json,
    ModelAccess,
    RunStatus,
    Step,
    Stream,
    Turn,
    Usage,
    Visit,
    host_of,
    no_key,
    since,
)
from order_taker.agents.options import flag, overridden, value, values, without

# Saved allow rules escape the sandbox. `notify`, hooks and MCP servers run outside it, and these features add servers.
UNCONFINED = ("hooks", "plugins", "apps", "skill_mcp_dependency_install")
READ_ONLY = [
    *("-s", "read-only", "-c", 'approval_policy="never"', "--ignore-rules", "-c", "notify=[]"),
    # This outranks `--enable`, as a setting would not.
    *(word for feature in UNCONFINED for word in ("--disable", feature)),
]
# It prints nothing while it sleeps, which may be for hours, and so would be ended as stalled.
AWAKE = ["--disable", "sleep_tool"]
BYPASS = "--dangerously-bypass-approvals-and-sandbox"
SANDBOX, APPROVAL = ("-s", "--sandbox"), ("-a", "--ask-for-approval")
# Each of these sets both.
PRESETS = (BYPASS, "--yolo", "--full-auto", "--approve-for-me", "--not-so-yolo")
# The stage decides these. A user's own would override it, or make Codex refuse the repeat.
OURS = (*SANDBOX, *APPROVAL, *PRESETS, "--ignore-rules", "--json", "-C", "--cd")
WIDENING = ("--dangerously-bypass-hook-trust", "--trust", "--worktree", "-o", "--output-last-message")
WIDENING_SETTING = re.compile(
    rf"\s*(mcp_servers|notify|approval_policy|sandbox_mode|features\.({'|'.join(UNCONFINED)}))\s*[.=]"
)
SETTING, PROFILE = ("-c", "--config"), ("-p", "--profile")
# `codex resume` refuses these, or they would take the person to another directory.
HEADLESS = (
    *("--skip-git-repo-check", "--ephemeral", "--ignore-user-config", "--trust", "--color", "--output-schema"),
    *("-o", "--output-last-message", "--thread-source", "--cyber-access-program", "--worktree"),
)

# In a sandbox nothing but the model can be reached, so nothing else is tried.
QUIET: Json = {"check_for_update_on_startup": False, "analytics.enabled": False, "features.plugins": False}
SANDBOXED_SETTINGS = ("model", "model_reasoning_effort", "model_context_window")
# These go on a command line, so none is one that can hold a secret.
PROVIDER = ("name", "base_url", "env_key", "wire_api", "request_max_retries", "stream_max_retries")
OPENAI = {"name": "OpenAI", "env_key": "CODEX_API_KEY"}
API_URL, CHATGPT_URL = "https://api.openai.com/v1", "https://chatgpt.com/backend-api/codex"
ACCOUNT = "ORDER_TAKER_CHATGPT_ACCOUNT"
SYSTEM_SETTINGS = Path("/etc/codex/config.toml")
SKILL = re.compile(r"\$([A-Za-z][\w:-]{0,63})", re.ASCII)
# One argument may be 128 KiB on Linux.
MAX_SKILLS = 1000

# Its events wait for a whole item, so only its log shows a model that is still sending, by HTTP or by WebSocket.
PULSE_LOG = "codex_api::sse::responses=trace,tungstenite::protocol=trace,tungstenite::protocol::frame=off"
USUAL_LOG = "error,opentelemetry_sdk=off,opentelemetry_otlp=off"

TOOLS = ("command_execution", "mcp_tool_call", "web_search", "file_change", "collab_tool_call")
SESSION_LOST = re.compile(r"no rollout found for thread id|rollout .* is empty|missing source rollout")
LOGGED_OUT = re.compile(r"\b401\b|Missing environment variable|codex login|(?:log|sign) in again|refresh token")
RESET = re.compile(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)", re.IGNORECASE)


class Codex(Cli):
    install = "npm install -g @openai/codex"
    minimum_version = (0, 177, 0)
    title, reports_cost, works_as_root = "Codex", False, True
    is_steerable = False
    model_flags = ("-m", "--model")
    bypass_flags = (BYPASS, "--yolo")

    login_command, login_status = "codex login", ("codex", "login", "status")
    home_variable, home_default, login_file = "CODEX_HOME", ".codex", "auth.json"
    key_variables = ("CODEX_API_KEY",)
    own_variables = ()
    pulse = re.compile(rb"\S+ (?:\x1b\[\d+m)?TRACE")
    # Where its sandbox cannot start, every command fails unreported, and the turn succeeds.
    read_only_probe = ("codex", "sandbox", "true")
    read_only_fix = (
        "On Linux it needs bubblewrap and unprivileged user namespaces. Ubuntu 24.04 allows those once AppArmor's "
        "`bwrap-userns-restrict` profile is loaded: order_taker's docs/agents.md has the commands."
    )

    settings_names = (".codex", ".agents", "agents.md", "agents.override.md")
    protected_paths, instructions_file = (".codex/",), "AGENTS.md"
    session_names = (".codex",)
    first_files = MappingProxyType({})

    def run_env(self, environ: Mapping[str, str]) -> dict[str, str]:
        return {"RUST_LOG": f"{environ.get('RUST_LOG') or USUAL_LOG},{PULSE_LOG}"}

    def key_in_place_of_login(self, environ: Mapping[str, str]) -> str | None:
        own = self._own_settings(environ)
        with suppress(KeyError, TypeError, AttributeError):
            provider = own["model_providers"][own["model_provider"]]
            if not provider.get("requires_openai_auth"):
                return str(provider.get("env_key", ""))
        return "CODEX_API_KEY" if environ.get("CODEX_API_KEY") else None

    def model_access(self, environ: Mapping[str, str]) -> ModelAccess:
        own = self._own_settings(environ)
        chosen = own.get("model_provider", "openai")
        provider = own.get("model_providers", {}).get(chosen)
        takes_login = provider.get("requires_openai_auth") if provider else chosen == "openai"
        provider = (OPENAI if takes_login or not provider else {}) | (provider or {})
        key, usual_url = provider.get("env_key"), API_URL
        env = {key: environ[key]} if key and environ.get(key) else {}
        settings = QUIET | {name: own[name] for name in SANDBOXED_SETTINGS if name in own}
        if key and not env:
            if not takes_login:
                raise no_key("codex", key)
            login = codex_login.read(self.home(environ) / self.login_file, time.time())
            env, usual_url = {key: login.token}, CHATGPT_URL if login.is_subscription else API_URL
            if login.account:
                env[ACCOUNT] = login.account
                settings["model_providers.sandboxed.env_http_headers.ChatGPT-Account-ID"] = ACCOUNT
        provider = {"base_url": own.get("openai_base_url") or usual_url} | provider
        settings |= {"model_provider": "sandboxed"}
        settings |= {f"model_providers.sandboxed.{name}": provider[name] for name in PROVIDER if name in provider}
        args = [word for name, setting in settings.items() for word in ("-c", f"{name}={json.dumps(setting)}")]
        return ModelAccess(env, host_of(provider["base_url"]), args)

    def _own_settings(self, environ: Mapping[str, str]) -> Json:
        return _settings(self.home(environ) / "config.toml")

    def _layers(self, turn: Turn) -> list[Json]:
        """Its files of settings. A later one overrides an earlier."""
        home = self.home(turn.env)
        profiles = [home / f"{name}.config.toml" for name in values(turn.args, PROFILE)]
        # With `project_root_markers`, a project can begin above the clone.
        own, *above = (directory / ".codex/config.toml" for directory in (turn.cwd, *turn.cwd.parents))
        return [*map(_settings, (*above, SYSTEM_SETTINGS, home / "config.toml", *profiles, own))]

    def passes(self, option: list[str], read_only: bool) -> bool:
        name = flag(option)
        widens = (
            name in WIDENING
            or (name == "--enable" and value(option) in UNCONFINED)
            or (name in SETTING and WIDENING_SETTING.match(value(option)))
        )
        return not (name in OURS or (read_only and widens))

    def name_of(self, option: list[str]) -> str:
        is_keyed = flag(option) in (*SETTING, "--enable")
        return f"{flag(option)} {value(option).partition('=')[0].strip()}" if is_keyed else flag(option)

    def argv(self, turn: Turn, directory: Path) -> list[str]:
        schema = directory / "schema.json"
        if turn.schema:
            schema.write_text(json.dumps(turn.schema))
        own = self._own_settings(turn.env)
        # Permissions are inherited on resume, and without -C so is the directory: both are given every time.
        return [
            *("codex", "exec"),
            *self.passed(turn),
            "--json",
            *AWAKE,
            *(["--output-schema", str(schema)] if turn.schema else []),
            *(READ_ONLY + _servers_off(self._layers(turn)) if turn.read_only else [BYPASS]),
            *_skills_off(own, turn.prompt),
            *("-C", str(turn.cwd)),
            *(["fork" if turn.forks else "resume", turn.session] if turn.session else []),
            # With a space in place of "=", the option would swallow the "-".
            *(f"--image={path}" for path in turn.images),
            "-",
        ]

    def stdin(self, turn: Turn) -> bytes:
        return turn.prompt.encode()

    def interactive(self, visit: Visit) -> list[str]:
        sandbox = "danger-full-access" if visit.confined else "read-only" if visit.planning else "workspace-write"
        access = (
            ["-s", "danger-full-access", "-a", "never"] if visit.full_access else ["-s", sandbox, "-a", "on-request"]
        )
        # Without its -m, a session falls back to the default model and compacts its history. Without --no-daemon, a
        # background server keeps it locked for a minute after quitting.
        args = [*without(visit.args, OURS + HEADLESS), *access, "--no-daemon", "-C", str(visit.cwd)]
        # It refuses a flag that is repeated.
        kinds = (SANDBOX, APPROVAL, PROFILE, self.model_flags, ("-C", "--cd"), ("--no-daemon",))
        kept = overridden(args, visit.typed, kinds)
        if values(visit.typed, PRESETS):
            kept = without(kept, SANDBOX + APPROVAL)
        return ["codex", "resume", *kept, visit.session, *visit.typed]

    def stream(self) -> Stream:
        return CodexStream()


def _settings(path: Path) -> Json:
    # A file that cannot be read is for Codex to complain about.
    with suppress(OSError, ValueError):
        return tomllib.loads(path.read_text(encoding="utf-8"))
    return {}


def _servers_off(layers: list[Json]) -> list[str]:
    """There is no switch for all of them. Each is given a transport too, since one that lacks it is fatal."""
    transports = {
        name: 'url="https://off.invalid"' if "url" in server else 'command="false"'
        for layer in layers
        for name, server in layer.get("mcp_servers", {}).items()
        if "url" in server or "command" in server
    }
    tables = [f"{json.dumps(name)}={{enabled=false,{transport}}}" for name, transport in transports.items()]
    return ["-c", f"mcp_servers={{{','.join(tables)}}}"] if tables else []


def _skills_off(own: Json, prompt: str) -> list[str]:
    """`$name` in a prompt loads that skill, even from a code block, unless the skill is turned off by name."""
    named = [{"name": name, "enabled": False} for name in dict.fromkeys(SKILL.findall(prompt))][:MAX_SKILLS]
    tables = [
        ",".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in entry.items())
        for entry in [*own.get("skills", {}).get("config", []), *named]
    ]
    return ["-c", f"skills.config=[{','.join(f'{{{table}}}' for table in tables)}]"] if named else []


class CodexStream(Stream):
    def __init__(self) -> None:
        super().__init__()
        self._answers: list[str] = []

    def _read(self, event: Json) -> Iterator[Step]:
        match event:
            case {"type": "thread.started", "thread_id": str(session)}:
                self.session = session
            case {"type": "item.started", "item": {"type": kind} as item} if kind in TOOLS:
                self.heard = True
                self.tools.add(item.get("id", ""))
                yield Step("does", item.get("command") or item.get("query") or kind.replace("_", " "))
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)} as item}:
                self.heard = True
                if text.strip():
                    yield Step("says", self._say(text, item.get("phase") == "final_answer"))
            case {"type": "item.completed", "item": {"type": kind} as item} if kind in TOOLS:
                self.tools.discard(item.get("id", ""))
                yield Step("gets", item.get("aggregated_output") or "")
            case {"type": "turn.completed"}:
                self.heard = self.finished = self.succeeded = True
                self.error = ""
                self.totals = Usage(event["usage"]["input_tokens"], event["usage"]["output_tokens"])
            case {"type": "error", "message": str(message)}:
                # These report retries too; only `turn.failed` is final.
                self.error = message
            case {"type": "turn.failed"}:
                self.heard = self.finished = True
                self.error = event["error"]["message"]
                self.resets_at = reset_time(self.error, datetime.now())
                yield Step("fails", self.error)

    def _say(self, text: str, is_answer: bool) -> str:
        """What it asks or tells the user in mid-turn is an answer too, and the reply is all of them."""
        self.structured = None
        with suppress(ValueError):
            self.structured = json.loads(text)
        verdict = self.structured if isinstance(self.structured, dict) else {}
        reply = verdict.get("reply")
        said = reply if isinstance(reply, str) else text
        earlier = [answer for answer in self._answers if answer.strip() not in said]
        self.text = "\n\n".join([*earlier, said]).strip()
        if isinstance(reply, str):
            self.structured = verdict | {"reply": self.text}
        if is_answer:
            self._answers = [*earlier, said]
        return said

    def failure(self, stderr: str) -> RunStatus:
        if SESSION_LOST.search(stderr):
            return "session_lost"
        if "ran out of room in the model's context window" in self.error:
            return "session_full"
        if "hit your usage limit" in self.error:
            return "usage_limit"
        return "logged_out" if LOGGED_OUT.search(self.error) else "failed"

    def share(self, before: Usage) -> Usage:
        if not self.totals:
            return Usage()
        return Usage(
            int(since(self.totals.input_tokens, before.input_tokens)),
            int(since(self.totals.output_tokens, before.output_tokens)),
        )


def reset_time(message: str, now: datetime) -> float:
    """Codex gives the reset only in prose, in local time, and without a date when it is today's."""
    if not (found := RESET.search(message)):
        return 0
    day, year, clock = found.groups()
    if day:
        return datetime.strptime(f"{day} {year} {clock}", "%b %d %Y %I:%M %p").timestamp()
    reset = datetime.combine(now.date(), datetime.strptime(clock, "%I:%M %p").time())
    # The time is cut to the minute, so one just past is today's.
    return (reset if reset > now - timedelta(minutes=5) else reset + timedelta(days=1)).timestamp()
