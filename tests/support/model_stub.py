"""A scriptable stand-in for the model APIs behind Claude Code and Codex.

It lets tests drive the *real* ``claude`` and ``codex`` programs with no account
and no network. Standard library only; binds to 127.0.0.1. One port serves both

* ``POST /v1/messages``  - Anthropic Messages, streamed or not (Claude Code)
* ``POST /v1/responses`` - OpenAI Responses, streamed (Codex), also by WebSocket

Each agent request takes the next step of a script and is recorded::

    with ModelStub() as stub:
        stub.script(Shell("git log -1"), Text("Here is my plan"))
        env = {"HOME": str(home), "PATH": path, **stub.claude_env()}
        subprocess.run(["claude", "-p"], input=b"hello", env=env)
        assert stub.turns[0].contains("hello")
        assert "commit" in stub.turns[-1].tool_results()[-1]

For Codex use ``stub.codex_env(codex_home)``, which also writes ``config.toml``.

Steps: ``Text``, ``Shell``, ``Tool``, ``Structured``, ``Slow``, ``Error``, ``Hang``, or a
function from ``Request`` to one of those. When the script runs out,
``stub.default`` answers; set it to an ``Error`` to fail every retry too.
Housekeeping requests (session titles, Codex compaction) get "OK" and take no step.
A request whose conversation is longer than ``stub.window`` is refused as each API refuses it, and takes none either.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import itertools
import json
import math
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Literal

Json = dict[str, Any]
Api = Literal["anthropic", "openai"]

DUMMY_KEY = "stub-key-not-a-secret-0000000000"
INPUT_TOKENS = 1000  # Reported for every reply, so totals are easy to predict.
OUTPUT_TOKENS = 100
PIECE = 16
WEBSOCKET_GUID, TEXT_FRAME = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11", b"\x81"


@dataclass(frozen=True)
class Text:
    """End the turn with this message. With ``then``, it is only a remark on the way to that call."""

    text: str
    then: Shell | Tool | None = None


@dataclass(frozen=True)
class Shell:
    """Run a command with the CLI's shell tool; ``options`` are extra tool arguments."""

    command: str
    options: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Tool:
    """Call any tool by name. A ``str`` input is a Codex free-form (custom) tool call."""

    name: str
    input: Json | str


@dataclass(frozen=True)
class Structured:
    """Answer a ``--json-schema`` or ``--output-schema`` run with this value."""

    value: Json


@dataclass(frozen=True)
class Slow:
    """Stream this reply a little at a time, for this long. Both programs print a block only once it is whole."""

    reply: Text | Shell | Tool | Structured
    seconds: float


@dataclass(frozen=True)
class TooLong:
    """Refuse a conversation that does not fit the model's context window."""


@dataclass(frozen=True)
class Error:
    """Fail with an HTTP status. ``fields`` are merged into the body's ``error`` object."""

    status: int
    message: str = "stub error"
    fields: Json = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Hang:
    """Send nothing for this long (or until the stub closes), then drop the connection."""

    seconds: float = 3600.0


@dataclass(frozen=True)
class Request:
    """One recorded model request."""

    api: Api
    path: str
    headers: dict[str, str]
    body: Json
    time: float

    @property
    def items(self) -> list[Json]:
        """The conversation so far, in the API's own shape."""
        return list(self.body.get("messages" if self.api == "anthropic" else "input", []))

    @property
    def tool_names(self) -> list[str]:
        """Names of the tools on offer."""
        offered = [self.body.get("tools", []), *(item.get("tools", []) for item in self.items)]
        return [name for tools in offered for name in _tool_names(tools)]

    @property
    def is_turn(self) -> bool:
        """False for housekeeping: requests without tools, and Codex naming a session."""
        metadata = json.loads(self.headers.get("x-codex-turn-metadata", "{}"))
        has_tools = bool(self.tool_names) or "previous_response_id" in self.body
        return has_tools and metadata.get("thread_source") != "thread_title"

    @property
    def size(self) -> int:
        """The characters in the conversation, less the program's own instructions and tools."""
        return sum(map(len, [*self.texts("user"), *self.texts("assistant"), *self.tool_results()]))

    def contains(self, text: str) -> bool:
        """Whether ``text`` is anywhere in the request, system prompt included."""
        return any(text in string for string in _strings(self.body))

    def texts(self, role: str) -> list[str]:
        """Every text block sent under ``role``, oldest first."""
        return [t for i in self.items if i.get("role") == role for t in _texts(i.get("content"))]

    def tool_results(self) -> list[str]:
        """The output of every tool call so far, oldest first."""
        results = []
        for item in self.items:
            if str(item.get("type")).endswith("_call_output"):
                results.append("\n".join(_texts(item.get("output"))))
            elif isinstance(item.get("content"), list):
                blocks = (b for b in item["content"] if b.get("type") == "tool_result")
                results.extend("\n".join(_texts(b.get("content"))) for b in blocks)
        return results


def usage_limit(resets_at: int) -> Error:
    """A plan's usage limit, in both APIs' spelling. Claude heeds it only with a subscription login."""
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": str(resets_at),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    return Error(429, "usage limit reached", {"type": "usage_limit_reached", "resets_at": resets_at}, headers)


Reply = Text | Shell | Tool | Structured | Slow | TooLong | Error | Hang
Step = Reply | Callable[[Request], Reply]


def _tool_names(tools: list[Json]) -> Iterator[str]:
    for tool in tools:
        if "tools" in tool:  # A namespace of tools.
            yield from _tool_names(tool["tools"])
        else:
            yield tool.get("name") or tool["type"]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _strings(child)


def _texts(content: str | list[Json] | None) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [block["text"] for block in content or [] if "text" in block]


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _parts(reply: Text | Shell | Tool | Structured) -> list[Text | Shell | Tool | Structured]:
    return [reply, reply.then] if isinstance(reply, Text) and reply.then else [reply]


def _pieces(text: str) -> list[str]:
    """A model sends a few characters at a time."""
    return [text[start : start + PIECE] for start in range(0, len(text), PIECE)]


def _anthropic_block(reply: Text | Shell | Tool | Structured) -> Json:
    if isinstance(reply, Shell):
        reply = Tool("Bash", {"command": reply.command, **reply.options})
    elif isinstance(reply, Structured):
        reply = Tool("StructuredOutput", reply.value)
    if isinstance(reply, Text):
        return {"type": "text", "text": reply.text}
    return {"type": "tool_use", "id": _new_id("toolu"), "name": reply.name, "input": reply.input}


def _anthropic_message(reply: Text | Shell | Tool | Structured, request: Request) -> Json:
    # A model with nothing to add sends no block at all.
    blocks = [block for block in map(_anthropic_block, _parts(reply)) if block.get("text") != ""]
    return {
        "id": _new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model"),
        "content": blocks,
        "stop_reason": "tool_use" if any(block["type"] == "tool_use" for block in blocks) else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


def _anthropic_events(message: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty = {**block, "text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(block["text"])]
        else:
            empty = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": one} for one in _pieces(json.dumps(block["input"]))]
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": OUTPUT_TOKENS},
    }
    yield {"type": "message_stop"}


def _openai_item(reply: Text | Shell | Tool | Structured) -> Iterator[Json]:
    if isinstance(reply, Shell):
        reply = Tool("exec_command", {"cmd": reply.command, **reply.options})
    elif isinstance(reply, Structured):
        reply = Text(json.dumps(reply.value))
    item: Json
    if isinstance(reply, Text):
        phase = "commentary" if reply.then else "final_answer"
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "phase": phase, "content": []}
        whole, kind, text = {"content": [{"type": "output_text", "text": reply.text}]}, "output_text", reply.text
    elif isinstance(reply.input, str):
        item = {"type": "custom_tool_call", "call_id": _new_id("call"), "name": reply.name, "input": ""}
        whole, kind, text = {"input": reply.input}, "custom_tool_call_input", reply.input
    else:
        item = {"type": "function_call", "call_id": _new_id("call"), "name": reply.name, "arguments": ""}
        kind, text = "function_call_arguments", json.dumps(reply.input)
        whole = {"arguments": text}
    yield {"type": "response.output_item.added", "item": item}
    about = {"item_id": item.get("id") or item["call_id"]}
    yield from ({"type": f"response.{kind}.delta", "delta": piece, **about} for piece in _pieces(text))
    yield {"type": "response.output_item.done", "item": item | whole}


def _openai_events(reply: Text | Shell | Tool | Structured | TooLong | None) -> Iterator[Json]:
    response = {"id": _new_id("resp")}
    yield {"type": "response.created", "response": response}
    if isinstance(reply, TooLong):
        message = "Your input exceeds the context window of this model. Please adjust your input and try again."
        error = {"code": "context_length_exceeded", "message": message}
        yield {"type": "response.failed", "response": {**response, "status": "failed", "error": error}}
        return
    for part in _parts(reply) if reply else ():
        yield from _openai_item(part)
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_APIS: dict[str, Api] = {"/v1/messages": "anthropic", "/v1/responses": "openai"}


class _Handler(BaseHTTPRequestHandler):
    server: ModelStub

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet."""

    def do_GET(self) -> None:
        if self.path == "/v1/responses" and (key := self.headers.get("Sec-WebSocket-Key")):
            with contextlib.suppress(ConnectionError):
                self._converse(key)
        else:
            self._send_error(Error(404, "no such route"))

    def _converse(self, key: str) -> None:
        """OpenAI's own provider is reached by WebSocket. A request there holds only what is new, and none fails."""
        accept = base64.b64encode(hashlib.sha1(key.encode() + WEBSOCKET_GUID).digest())
        self.wfile.write(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n")
        self.wfile.write(b"Sec-WebSocket-Accept: %s\r\n\r\n" % accept)
        headers = {name.lower(): value for name, value in self.headers.items()}
        while (head := self.rfile.read(2))[:1] == TEXT_FRAME:
            length = head[1] & 127
            if length > 125:
                length = int.from_bytes(self.rfile.read(2 if length == 126 else 8))
            mask = itertools.cycle(self.rfile.read(4))
            body = json.loads(bytes(byte ^ next(mask) for byte in self.rfile.read(length)))
            request = Request("openai", self.path, headers, body, time.time())
            # A request that generates nothing warms the connection.
            reply = self.server.reply_to(request) if body.get("generate", True) else None
            reply, seconds = (reply.reply, reply.seconds) if isinstance(reply, Slow) else (reply, 0)
            assert not isinstance(reply, Error | Hang)
            events = [json.dumps(event).encode() for event in _openai_events(reply)]
            for event in events:
                size = bytes([len(event)]) if len(event) < 126 else b"\x7e" + len(event).to_bytes(2)
                self.wfile.write(TEXT_FRAME + size + event)
                self.server.closing.wait(seconds / len(events))

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        route = self.path.partition("?")[0]
        try:
            body = json.loads(raw)
        except ValueError as error:
            self._send_error(Error(400, str(error)))
            return
        if route == "/v1/messages/count_tokens":
            self._send_json(200, {"input_tokens": INPUT_TOKENS})
        elif route in _APIS:
            headers = {name.lower(): value for name, value in self.headers.items()}
            self._answer(Request(_APIS[route], self.path, headers, body, time.time()))
        else:
            self._send_error(Error(404, "no such route"))

    def _answer(self, request: Request) -> None:
        reply = self.server.reply_to(request)
        reply, seconds = (reply.reply, reply.seconds) if isinstance(reply, Slow) else (reply, 0)
        if isinstance(reply, Hang):
            self.server.closing.wait(reply.seconds)
        elif isinstance(reply, Error):
            self._send_error(reply)
        elif request.api == "openai":
            self._send_events(list(_openai_events(reply)), seconds)
        elif isinstance(reply, TooLong):
            self._send_error(Error(400, "prompt is too long: 215000 tokens > 200000 maximum"))
        elif request.body.get("stream"):
            self._send_events(list(_anthropic_events(_anthropic_message(reply, request))), seconds)
        else:
            self._send_json(200, _anthropic_message(reply, request))

    def _send_error(self, error: Error) -> None:
        kind = _ERROR_TYPES.get(error.status, "api_error")
        body = {"type": "error", "error": {"type": kind, "message": error.message, **error.fields}}
        self._send(error.status, "application/json", json.dumps(body), error.headers)

    def _send_events(self, events: list[Json], seconds: float) -> None:
        lines = [f"event: {e['type']}\ndata: {json.dumps(e)}\n\n".encode() for e in events]
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Content-Length", str(sum(map(len, lines))))
            self.end_headers()
            for line in lines:
                self.wfile.write(line)
                self.server.closing.wait(seconds / len(lines))

    def _send_json(self, status: int, body: object) -> None:
        self._send(status, "application/json", json.dumps(body), {})

    def _send(self, status: int, content_type: str, body: str, headers: Mapping[str, str]) -> None:
        data = body.encode()
        with contextlib.suppress(ConnectionError):  # Tests kill the CLI mid-request.
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(data)))
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)


class ModelStub(ThreadingHTTPServer):
    """The server. As a context manager it serves from a background thread."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.default: Step = Text("OK")
        self.window = math.inf  # In characters that were said, by either side.
        self.requests: list[Request] = []
        self.closing = threading.Event()
        self._steps: deque[Step] = deque()
        self._lock = threading.Lock()

    def __enter__(self) -> ModelStub:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def turns(self) -> list[Request]:
        """The recorded requests, less housekeeping."""
        return [request for request in self.requests if request.is_turn]

    def script(self, *steps: Step) -> None:
        """Replace whatever is left of the script."""
        with self._lock:
            self._steps = deque(steps)

    def reply_to(self, request: Request) -> Reply:
        """Record a request and choose its reply."""
        with self._lock:
            self.requests.append(request)
            if request.size > self.window:
                return TooLong()
            if not request.is_turn:
                return Text("OK")
            step = self._steps.popleft() if self._steps else self.default
        return step(request) if callable(step) else step

    def claude_env(self) -> dict[str, str]:
        """Variables that point Claude Code here. Add ``PATH`` and a fresh ``HOME``."""
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def codex_env(self, codex_home: Path, *, retries: bool = True) -> dict[str, str]:
        """Write ``codex_home/config.toml`` and return the variables that point Codex here."""
        lines = [
            'model_provider = "stub"',
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "feedback.enabled = false",
            "[model_providers.stub]",
            'name = "stub"',
            f'base_url = "{self.url}/v1"',
            'env_key = "STUB_API_KEY"',
            'wire_api = "responses"',
            *([] if retries else ["request_max_retries = 0", "stream_max_retries = 0"]),
        ]
        codex_home.mkdir(parents=True, exist_ok=True)
        (codex_home / "config.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return {"CODEX_HOME": str(codex_home), "STUB_API_KEY": DUMMY_KEY}
