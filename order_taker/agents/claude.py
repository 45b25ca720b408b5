"""Claude Code."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType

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
from order_taker.agents.options import flag, overridden, values, without

# Every way of keeping Bash lets something write, and a user's hooks can too.
READ_ONLY = [
    *("--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob", "--strict-mcp-config"),
    *("--settings", '{"disableAllHooks":true}'),
]
BYPASS = "--dangerously-skip-permissions"
PERMISSIONS = (BYPASS, "--permission-mode")
# In the user's own arguments, these would override or add to the above, or be overridden by it.
WIDENING = (
    *PERMISSIONS,
    *("--allow-dangerously-skip-permissions", "--permission-prompt-tool", "--settings"),
    *("--tools", "--allowedTools", "--allowed-tools", "--mcp-config", "--plugin-dir", "--plugin-url", "--chrome"),
    *("--worktree", "-w"),
)
# Each ends the turn to wait for something, but a run ends with its turn, and nothing would wake it.
WAITING_TOOLS = ("Monitor", "ScheduleWakeup", "CronCreate", "CronDelete", "CronList", "Workflow")
# These would take its commits to a worktree of its own in the user's clone, from which nothing is published.
LEAVING_TOOLS = ("EnterWorktree", "ExitWorktree")
WORKING = [BYPASS, f"--disallowedTools={','.join(WAITING_TOOLS + LEAVING_TOOLS)}"]
# These have no meaning at a terminal, or would take the person to another session or directory.
HEADLESS = (
    *("-p", "--print", "--output-format", "--input-format", "--json-schema", "--max-turns", "--max-budget-usd"),
    *("--include-partial-messages", "--include-hook-events", "--forward-subagent-text", "--replay-user-messages"),
    *("--permission-prompt-tool", "--permission-prompts", "--allow-account-switch", "--no-session-persistence"),
    *("--fork-session", "--worktree", "-w"),
)
SANDBOXED_SETTINGS = re.compile(r"ANTHROPIC_(BASE_URL|(\w+_)?MODEL)|CLAUDE_CODE_MAX_(RETRIES|OUTPUT_TOKENS)")
# In a sandbox nothing but the model can be reached, so nothing else is tried.
QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
OPTIONAL = ("title", "description", "threads", "parts")
INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
# It has tried to compact the session by then. Images that have piled up can also make a request too large.
FULL = re.compile(r"Prompt is too long|Request too large")
LOGGED_OUT = re.compile(r"Not logged in|run /login|Failed to authenticate|API Error: 401|OAuth token")


class Claude(Cli):
    install = "npm install -g @anthropic-ai/claude-code"
    minimum_version = (2, 1, 248)
    title, reports_cost, works_as_root = "Claude", True, False
    is_steerable = True
    model_flags = ("--model",)
    bypass_flags = (BYPASS,)

    login_command, login_status = "claude auth login", ("claude", "auth", "status")
    home_variable, home_default, login_file = "CLAUDE_CONFIG_DIR", ".claude", ".credentials.json"
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
    # With this it would think itself nested.
    own_variables = ("CLAUDECODE",)
    pulse = re.compile(rb'\{"type":"stream_event"')
    read_only_probe, read_only_fix = (), ""

    settings_names = (".claude", ".mcp.json", "claude.md", "claude.local.md")
    protected_paths, instructions_file = (".claude/",), "CLAUDE.md"
    session_names = (".claude", ".claude.json")
    first_files = MappingProxyType({".claude.json": '{"hasCompletedOnboarding":true}'})

    def run_env(self, environ: Mapping[str, str]) -> dict[str, str]:
        # It would otherwise stay alive after its result, for as long as a background command runs.
        return {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}

    def key_in_place_of_login(self, environ: Mapping[str, str]) -> str | None:
        return None

    def model_access(self, environ: Mapping[str, str]) -> ModelAccess:
        if not (keys := {name: environ[name] for name in self.key_variables if environ.get(name)}):
            raise no_key("claude", "CLAUDE_CODE_OAUTH_TOKEN (`claude setup-token` makes one) or ANTHROPIC_API_KEY")
        settings = {name: value for name, value in environ.items() if SANDBOXED_SETTINGS.fullmatch(name)}
        host = host_of(environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com")
        return ModelAccess(keys | settings | QUIET, host, [])

    def passes(self, option: list[str], read_only: bool) -> bool:
        return not (read_only and flag(option) in WIDENING)

    def argv(self, turn: Turn, directory: Path) -> list[str]:
        # The user's arguments go first, since options that take many values swallow the words after them.
        return [
            "claude",
            *self.passed(turn),
            *(
                ["--model", self._usual_model(turn)]
                if turn.forgets_model and not values(turn.args, ["--model"])
                else []
            ),
            *("-p", "--output-format", "stream-json", "--verbose", "--input-format", "stream-json"),
            "--include-partial-messages",
            *(["--replay-user-messages"] if turn.is_steered else []),
            *(["--json-schema", json.dumps(_lenient(turn.schema))] if turn.schema else []),
            *(READ_ONLY if turn.read_only else WORKING),
            *(["--resume", turn.session] if turn.session else []),
            *(["--fork-session"] if turn.forks else []),
            *(f"--add-dir={path}" for path in turn.readable if turn.read_only),
        ]

    def _usual_model(self, turn: Turn) -> str:
        """A resumed session keeps its last model, and `--model default` passes over the user's own settings."""
        project = turn.cwd / ".claude"
        named = [turn.env.get("ANTHROPIC_MODEL")]
        for file in (project / "settings.local.json", project / "settings.json", self.home(turn.env) / "settings.json"):
            with suppress(OSError, ValueError, AttributeError):
                named.append(json.loads(file.read_bytes()).get("model") if file.is_file() else None)
        return next((name for name in named if isinstance(name, str) and name[:1].isalnum()), "default")

    def stdin(self, turn: Turn) -> bytes:
        return _message(turn.prompt, turn.images)

    def steering(self, prompt: str, images: list[Path], receipt: str) -> bytes:
        return _message(prompt, images, uuid=receipt)

    def interactive(self, visit: Visit) -> list[str]:
        access = [BYPASS] if visit.full_access else ["--permission-mode", "default"]
        args = [*without(visit.args, PERMISSIONS + HEADLESS), *access]
        kept = overridden(args, visit.typed, (PERMISSIONS, self.model_flags))
        return ["claude", *kept, "--resume", visit.session, *visit.typed]

    def stream(self) -> Stream:
        return ClaudeStream()


def _message(prompt: str, images: list[Path], **fields: str) -> bytes:
    content = [*map(_image_block, images), {"type": "text", "text": prompt}] if images else prompt
    # Without `client_composed`, "/clear" in a comment would run, and "@path" would inline that file.
    message = {"type": "user", "message": {"role": "user", "content": content}, "client_composed": True}
    return json.dumps(message | fields).encode() + b"\n"


def _lenient(schema: Json) -> Json:
    """It fails a run whose verdict lacks a required field, and these can be done without."""
    return schema | {"required": [name for name in schema["required"] if name not in OPTIONAL]}


def _image_block(path: Path) -> Json:
    data = base64.b64encode(path.read_bytes()).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": f"image/{path.suffix[1:]}", "data": data}}


class ClaudeStream(Stream):
    def __init__(self) -> None:
        super().__init__()
        self._result: Json = {}
        self._last_said = ""
        self._results: list[Json] = []
        self._receipts: set[str] = set()

    def _read(self, event: Json) -> Iterator[Step]:
        match event:
            case {"type": "system", "subtype": "init"}:
                self.session, self.model, self.finished = event["session_id"], event.get("model", ""), False
            case {"type": "user", "isReplay": True}:
                self._receipts.add(event.get("uuid", ""))
            case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
                self.heard = True
                for block in blocks:
                    for step in self._block(block, event["type"]):
                        # What a subagent says is for the agent that started it.
                        if step.kind == "says" and step.text.strip() and not event.get("parent_tool_use_id"):
                            self._last_said = step.text
                        yield step
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"} as limit}:
                self.resets_at = float(limit.get("resetsAt") or 0)
            case {"type": "result"}:
                yield from self._finish(event)

    def _block(self, block: Json, role: str) -> Iterator[Step]:
        match block:
            case {"type": "text", "text": str(text)} if role == "assistant":
                yield Step("says", text)
            case {"type": "tool_use", "name": "StructuredOutput", "input": {"reply": str(reply)}}:
                yield Step("says", reply)
            case {"type": "tool_use", "name": name, "input": dict(given)}:
                self.tools.add(block.get("id", ""))
                subject = next((given[key] for key in ("command", "file_path", "pattern", "url") if key in given), "")
                yield Step("does", f"{name} {subject}".strip())
            case {"type": "tool_result"}:
                self.tools.discard(block.get("tool_use_id", ""))
                yield Step("gets", content if isinstance(content := block.get("content"), str) else "")

    def _finish(self, result: Json) -> Iterator[Step]:
        """What is said during the last answer starts a second turn. If that fails, the first one's answer stands."""
        self._result, self.finished = result, True
        self._results.append(result)
        self.heard = self.heard or bool(result.get("num_turns"))
        if result.get("total_cost_usd"):
            self.totals = Usage(cost_usd=result["total_cost_usd"])
        said = result.get("result") or "\n".join(result.get("errors") or [])
        # A failed API call still has the subtype "success".
        if result.get("is_error") is not False:
            self.error = said or result.get("subtype", "")
            yield Step("fails", self.error)
            return
        structured = result.get("structured_output")
        if isinstance(structured, dict) and structured.get("reply") == "":
            structured = structured | {"reply": self._last_said}
        # A model that has answered and then called a tool may have nothing to add.
        text = said if said.strip() else self._last_said
        if self.succeeded and not self._receipts <= self.answered:
            structured, text = _joined(self.structured, structured, text), f"{self.text}\n\n{text}"
        self.succeeded, self.structured, self.text, self.error = True, structured, text, ""
        self.answered |= self._receipts

    def failure(self, stderr: str) -> RunStatus:
        if "No conversation found with session ID" in self.error + stderr:
            return "session_lost"
        if FULL.match(self.error):
            return "session_full"
        if self.resets_at or self._result.get("api_error_type") == "usage_limit_reached":
            return "usage_limit"
        if self._result.get("api_error_status") == 401 or LOGGED_OUT.search(self.error or stderr):
            return "logged_out"
        return "failed"

    def share(self, before: Usage) -> Usage:
        # `usage` is this run's own, but `total_cost_usd` is the session's.
        used = [result.get("usage") or {} for result in self._results]
        models = [
            one for result in self._results for one in (result.get("model_usage_since_last_result") or {}).values()
        ]
        cost = None
        if models:
            cost = sum(model.get("costUSD", 0) for model in models)
        elif self.totals:
            cost = since(self.totals.cost_usd or 0, before.cost_usd or 0)
        given = sum(one.get(kind) or 0 for one in used for kind in INPUT_TOKENS)
        return Usage(
            given, sum(one.get("output_tokens") or 0 for one in used), None if cost is None else round(cost, 6)
        )


def _joined(first: object, second: object, prose: str) -> object:
    """Two turns of one run give one verdict. It has both replies, and otherwise the later word."""
    if not isinstance(first, dict):
        return second
    later = second if isinstance(second, dict) else {"reply": prose}
    replies = dict.fromkeys(str(one.get("reply") or "") for one in (first, later))
    threads = [thread for one in (first, later) for thread in one.get("threads") or []]
    stated = {name: value for name, value in later.items() if value is not None}
    kept = {name: first[name] for name in ("status", "title", "description", "evidence") if name in first}
    return kept | stated | {"reply": "\n\n".join(filter(None, replies)), "threads": threads}
