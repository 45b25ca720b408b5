"""Claude Code."""

import base64
import json
import re
from collections.abc import Iterator
from pathlib import Path

from order_taker.agents.base import MANY, Cli, Json, Step, Stream, Turn, partition, since
from order_taker.core.values import RunStatus, Usage

# Every way of keeping Bash lets something write, and a user's hooks can too.
READ_ONLY = [
    *("--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob", "--strict-mcp-config"),
    *("--settings", '{"disableAllHooks":true}'),
]
# In the user's own arguments, these would override or add to the above.
WIDENING = {
    "--dangerously-skip-permissions": 0,
    "--allow-dangerously-skip-permissions": 0,
    "--permission-mode": 1,
    "--permission-prompt-tool": 1,
    "--tools": MANY,
    "--allowedTools": MANY,
    "--allowed-tools": MANY,
    "--mcp-config": MANY,
    "--plugin-dir": 1,
    "--plugin-url": 1,
    "--chrome": 0,
    "--worktree": 1,
    "-w": 1,
}
INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
LOGGED_OUT = re.compile(r"Not logged in|run /login|Failed to authenticate|API Error: 401|OAuth token")


class Claude(Cli):
    install = "npm install -g @anthropic-ai/claude-code"
    minimum_version = (2, 1, 248)
    login_status = ("claude", "auth", "status")
    login_file = ("CLAUDE_CONFIG_DIR", ".claude", ".credentials.json")

    def argv(self, turn: Turn, directory: Path) -> list[str]:
        # The user's arguments go first, since options that take many values swallow the words after them.
        return [
            "claude",
            *(partition(turn.args, WIDENING)[1] if turn.read_only else turn.args),
            *("-p", "--output-format", "stream-json", "--verbose", "--input-format", "stream-json"),
            *(["--json-schema", json.dumps(turn.schema)] if turn.schema else []),
            *(READ_ONLY if turn.read_only else ["--dangerously-skip-permissions"]),
            *(["--resume", turn.session] if turn.session else []),
        ]

    def stdin(self, turn: Turn) -> bytes:
        blocks = [*map(_image_block, turn.images), {"type": "text", "text": turn.prompt}]
        content = blocks if turn.images else turn.prompt
        # Without `client_composed`, "/clear" in a comment would run, and "@path" would inline that file.
        message = {"type": "user", "message": {"role": "user", "content": content}, "client_composed": True}
        return json.dumps(message).encode() + b"\n"

    def interactive(self, session: str, cwd: Path, args: list[str]) -> list[str]:
        return ["claude", "--resume", session]

    def stream(self) -> Stream:
        return ClaudeStream()


def _image_block(path: Path) -> Json:
    data = base64.b64encode(path.read_bytes()).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": f"image/{path.suffix[1:]}", "data": data}}


class ClaudeStream(Stream):
    def __init__(self) -> None:
        super().__init__()
        self._result: Json = {}

    def _read(self, event: Json) -> Iterator[Step]:
        match event:
            case {"type": "system", "subtype": "init"}:
                self.session, self.model, self.finished = event["session_id"], event.get("model", ""), False
            case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
                self.heard = True
                for block in blocks:
                    yield from self._block(block, event["type"])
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
        # A failed API call still has the subtype "success".
        self._result, self.finished, self.succeeded = result, True, result.get("is_error") is False
        self.heard = self.heard or bool(result.get("num_turns"))
        self.structured = result.get("structured_output")
        said = result.get("result") or "\n".join(result.get("errors") or [])
        self.text, self.error = (said, "") if self.succeeded else ("", said or result.get("subtype", ""))
        if result.get("total_cost_usd"):
            self.totals = Usage(cost_usd=result["total_cost_usd"])
        if not self.succeeded:
            yield Step("fails", self.error)

    def failure(self, stderr: str) -> RunStatus:
        if "No conversation found with session ID" in self.error + stderr:
            return "session_lost"
        if self.resets_at or self._result.get("api_error_type") == "usage_limit_reached":
            return "usage_limit"
        if self._result.get("api_error_status") == 401 or LOGGED_OUT.search(self.error or stderr):
            return "logged_out"
        return "failed"

    def share(self, before: Usage) -> Usage:
        # `usage` is this run's own, but `total_cost_usd` is the session's.
        used, by_model = self._result.get("usage") or {}, self._result.get("model_usage_since_last_result")
        cost = None
        if by_model:
            cost = sum(model.get("costUSD", 0) for model in by_model.values())
        elif self.totals:
            cost = since(self.totals.cost_usd or 0, before.cost_usd or 0)
        tokens = sum(used.get(kind) or 0 for kind in INPUT_TOKENS)
        return Usage(tokens, used.get("output_tokens") or 0, None if cost is None else round(cost, 6))
