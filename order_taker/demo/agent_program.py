"""The program behind the scripted ``claude`` and ``codex``: its arguments are ``DIRECTORY TOOL ARGUMENT...``.

It starts in a bare interpreter for each turn, so it imports little and nothing from this package.
Its output follows the real programs' streams in ``tests/samples/``.
"""

from __future__ import annotations

import fcntl
import json
import os
import signal
import sys
import time
from pathlib import Path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import IO, Any, NoReturn

    Json = dict[str, Any]

INTERACTIVE = "<interactive>"
INPUT_TOKENS, OUTPUT_TOKENS, COST_USD = 1000, 100, 0.006  # For each run that gets an answer.
LONGEST_WAIT_SECONDS = 3600  # A killed test never closes its agent.


class Files:
    """The directory that ``ScriptedAgent`` and its runs share."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.rules = root / "rules.json"
        self.logged_in = root / "logged-in.json"
        self.closed = root / "closed"
        self.calls = root / "calls"
        self.sessions = root / "sessions"

    def released(self, number: int) -> Path:
        return self.calls / f"{number:06}.released"

    def lock(self) -> IO[str]:
        file = (self.root / "lock").open("w")
        fcntl.flock(file, fcntl.LOCK_EX)
        return file

    @staticmethod
    def read(path: Path, default: Any) -> Any:
        try:
            return json.loads(path.read_bytes())
        except FileNotFoundError:
            return default

    @staticmethod
    def write(path: Path, value: object) -> None:
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(value))
        draft.replace(path)


def emit(kind: str, **fields: object) -> None:
    print(json.dumps({"type": kind, **fields}, ensure_ascii=False, separators=(",", ":")), flush=True)


def die(message: str, status: int = 1) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)


def new_uuid() -> str:
    digits = os.urandom(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:]}"


def option_values(argv: list[str], *names: str) -> list[str]:
    """The value of each use of an option, as ``--name value`` or ``--name=value``."""
    values = []
    for index, word in enumerate(argv):
        name, equals, value = word.partition("=")
        if name in names:
            values += [value] if equals else argv[index + 1 : index + 2]
    return values


def bland(schema: Json, root: Json, preferred: Collection[tuple[str, str]] = ()) -> Any:
    """The least eventful value that fits a JSON schema, with the ``preferred`` fields where it has room for them."""
    if "$ref" in schema:
        target = root
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        return bland(target, root, preferred)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return None if {"type": "null"} in choices else bland(choices[0], root, preferred)
    if "const" in schema:
        return schema["const"]
    if choices := schema.get("enum"):
        return "done" if "done" in choices else choices[0]
    kind = schema.get("type", "object")
    if isinstance(kind, list):
        kind = "null" if "null" in kind else kind[0]
    if kind == "object":
        value = {name: bland(child, root) for name, child in schema.get("properties", {}).items()}
        return value | {name: text for name, text in preferred if name in value and not value[name]}
    return {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "null": None}[kind]


class Program:
    """One run. A subclass reads one program's arguments and writes its events."""

    name: str
    version: str
    sigterm_status: int

    def __init__(self, files: Files, argv: list[str]) -> None:
        self.files = files
        self.argv = argv
        self.logged_in: bool = files.read(files.logged_in, True)
        self.cwd = ""  # Empty means the session's last one.
        self.stage = ""  # Likewise.
        self.prompt = INTERACTIVE
        self.images = 0
        self.schema: Json | None = None
        self.resume = ""
        self.forks = False
        self.session: Json = {}
        self.call: Json = {}
        self.tool_calls = 0

    def parse(self) -> None:
        raise NotImplementedError

    def refusal(self, known: bool) -> str:
        """Why the session cannot be opened, if it cannot."""
        raise NotImplementedError

    def refuse(self, reason: str) -> NoReturn:
        die(reason)

    def begin(self) -> None:
        raise NotImplementedError

    def tool_started(self, command: str) -> None:
        raise NotImplementedError

    def tool_ended(self, command: str, output: str, status: int) -> None:
        raise NotImplementedError

    def listen(self, count: int) -> None:
        pass

    def answer(self, text: str, verdict: Json | None) -> None:
        raise NotImplementedError

    def fail(self, kind: str, resets_at: int) -> None:
        raise NotImplementedError

    @property
    def session_id(self) -> str:
        return str(self.call["session_id"])

    def main(self) -> int:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(self.sigterm_status))
        if {"--version", "-v", "-V"} & set(self.argv[:1]):
            print(self.version)
            return 0
        self.parse()
        try:
            with self.files.lock():
                refusal = self.open_session()
                behaviour = {} if refusal else self.take_rule()
                self.record()  # Last, so that whoever sees the call finds its rule already spent.
            if refusal:
                self.refuse(refusal)
            return self.interact(behaviour) if self.stage == "interactive" else self.perform(behaviour)
        finally:
            if self.call and self.files.calls.exists():
                self.record(ended=time.time(), waiting=False)

    def open_session(self) -> str:
        session_id = self.resume or new_uuid()
        self.transcript = self.files.sessions / f"{self.name}-{session_id.replace('/', '_')}.json"
        stored = self.files.read(self.transcript, None)
        if self.forks and stored:
            session_id = new_uuid()
            self.transcript = self.files.sessions / f"{self.name}-{session_id}.json"
        self.session = stored or {"prompts": [], "answers": 0, "cwd": str(Path.cwd()), "stage": "read-only"}
        self.cwd = self.cwd or self.session["cwd"]
        self.stage = self.stage or self.session["stage"]
        refusal = self.refusal(known=bool(stored) or not self.resume)
        number = sum(path.suffix == ".json" for path in self.files.calls.iterdir()) + 1
        self.call = {
            "number": number,
            "tool": self.name,
            "argv": self.argv,
            "cwd": self.cwd,
            "env": dict(os.environ),
            "pid": os.getpid(),
            "stage": self.stage,
            "prompt": self.prompt,
            "images": self.images,
            "schema": self.schema,
            "earlier_prompts": self.session["prompts"],
            "session_id": session_id,
            "resumed": bool(self.resume),
            "refused": bool(refusal),
            "token": f"answer-{number}-{os.urandom(2).hex()}",
            "started": time.time(),
            "ended": None,
            "waiting": False,
        }
        if not refusal:
            stage = self.session["stage"] if self.stage == "interactive" else self.stage
            self.session |= {"prompts": [*self.session["prompts"], self.prompt], "cwd": self.cwd, "stage": stage}
            self.files.write(self.transcript, self.session)
        return refusal

    def take_rule(self) -> Json:
        if not self.logged_in:
            return {"fail": "no-login"}
        rules = self.files.read(self.files.rules, [])
        for rule in rules:
            fits = rule["stage"] in (None, self.stage) and rule["tool"] in (None, self.name)
            if fits and rule["times"] != 0 and rule["when"] in self.prompt:
                if rule["times"]:
                    rule["times"] -= 1
                    self.files.write(self.files.rules, rules)
                return dict(rule["behaviour"])
        return {}

    def record(self, **changes: object) -> None:
        self.call |= changes
        self.files.write(self.files.calls / f"{self.call['number']:06}.json", self.call)

    def reply(self, behaviour: Json) -> str:
        return str(behaviour.get("reply", f"{self.call['token']} This is a scripted answer."))

    def perform(self, behaviour: Json) -> int:
        self.begin()
        print(behaviour.get("stderr", ""), end="", file=sys.stderr, flush=True)
        if "giant" in behaviour:
            self.tool_started("cat giant")
            self.tool_ended("cat giant", "x" * behaviour["giant"], 0)
        if command := behaviour.get("shell"):
            self.tool_started(command)
            self.tool_ended(command, *self.shell(command))
        if behaviour.get("hold") == "tool":
            self.tool_started("make test")
            self.wait()
            self.tool_ended("make test", "", 0)
            self.listen(behaviour.get("listens", 0))
        elif behaviour.get("hold"):
            self.wait()
        if "exit" in behaviour:
            return int(behaviour["exit"])
        if "fail" in behaviour:
            self.fail(behaviour["fail"], int(behaviour.get("resets_at", time.time() + 3600)))
        else:
            self.succeed(behaviour)
        if behaviour.get("hang"):
            self.wait()
        return int("fail" in behaviour)

    def succeed(self, behaviour: Json) -> None:
        self.session["answers"] += 1
        if self.transcript.exists():
            self.files.write(self.transcript, self.session)
        text, verdict = self.reply(behaviour), None
        if self.schema is not None and not behaviour.get("prose"):
            preferred = [("status", "done"), ("reply", text), ("title", "A scripted change")]
            verdict = bland(self.schema, self.schema, preferred) | behaviour.get("verdict", {})
            if "outcome" in behaviour and "threads" in verdict:
                import re

                threads = dict.fromkeys(re.findall(r"<quoted-.* thread=(\d+)", self.prompt))
                verdict["threads"] = [{"id": int(n), "outcome": behaviour["outcome"], "reply": text} for n in threads]
            text = json.dumps(verdict)
        self.answer(text, verdict)

    def interact(self, behaviour: Json) -> int:
        print(behaviour.get("stderr", ""), end="", file=sys.stderr, flush=True)
        if command := behaviour.get("shell"):
            print(self.shell(command)[0], end="", flush=True)
        if behaviour.get("hold") or behaviour.get("hang"):
            self.wait()
        if "exit" in behaviour or "fail" in behaviour:
            return int(behaviour.get("exit", 1))
        print(self.reply(behaviour))
        return 0

    def shell(self, command: str) -> tuple[str, int]:
        import subprocess

        if not Path(self.cwd).is_dir():
            return "No such file or directory", 1
        # A file, not a pipe, which a detached child would hold open.
        output = self.files.calls / f"{self.call['number']:06}.output"
        early: list[bool] = []
        with output.open("wb") as file:
            # As in the real programs, a command has its own process session, and SIGTERM ends it too.
            handler = signal.signal(signal.SIGTERM, lambda *_: early.append(True))
            child = subprocess.Popen(
                command,
                shell=True,
                cwd=self.cwd,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        try:
            signal.signal(signal.SIGTERM, handler)
            if early:
                sys.exit(self.sigterm_status)
            status = child.wait()
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
        return output.read_text(encoding="utf-8", errors="replace"), status

    def wait(self) -> None:
        self.record(waiting=True)
        released = self.files.released(self.call["number"])
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while not released.exists():
            if self.files.closed.exists() or not self.files.calls.exists() or time.monotonic() > deadline:
                sys.exit(1)
            time.sleep(0.02)
        self.record(waiting=False)


class Claude(Program):
    name = "claude"
    version = "2.1.358 (Claude Code)"
    sigterm_status = 143

    def option(self, *names: str, default: str = "") -> str:
        return [default, *option_values(self.argv, *names)][-1]

    def parse(self) -> None:
        if self.argv[:2] == ["auth", "status"]:
            method = "api_key" if self.logged_in else "none"
            print(json.dumps({"loggedIn": self.logged_in, "authMethod": method, "apiProvider": "firstParty"}, indent=2))
            sys.exit(not self.logged_in)
        self.cwd = str(Path.cwd())
        self.resume, self.forks = self.option("--resume", "-r"), "--fork-session" in self.argv
        self.model = self.option("--model", default="scripted")
        self.mode = self.option("--permission-mode", default="default")
        if "--dangerously-skip-permissions" in self.argv:
            self.mode = "bypassPermissions"
        if not {"-p", "--print"} & set(self.argv):
            self.stage = "interactive"
            return
        if self.option("--output-format") != "stream-json" or "--verbose" not in self.argv:
            die("Error: the scripted claude needs --output-format stream-json and --verbose")
        self.stage = "writing" if self.mode in ("bypassPermissions", "acceptEdits") else "read-only"
        self.schema = json.loads(self.option("--json-schema", default="null"))
        is_stream = self.option("--input-format") == "stream-json"
        self.prompt = sys.stdin.readline() if is_stream else sys.stdin.read()
        if not self.prompt.strip():
            die("Error: Input must be provided either through stdin or as a prompt argument when using --print")
        if is_stream:
            content = json.loads(self.prompt)["message"]["content"]
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            self.prompt = "\n".join(block["text"] for block in blocks if block["type"] == "text")
            self.images = sum(block["type"] == "image" for block in blocks)

    def refusal(self, known: bool) -> str:
        return "" if known else f"No conversation found with session ID: {self.resume}"

    def refuse(self, reason: str) -> NoReturn:
        if self.stage != "interactive":
            self.result(0, "error_during_execution", errors=[reason], startup_failure_reason="resume_target_not_found")
        die(reason)

    def begin(self) -> None:
        named = ",".join(option_values(self.argv, "--tools")) or "Bash,Edit,Read,Write"
        about = {"cwd": self.cwd, "tools": sorted(named.split(",")), "model": self.model, "permissionMode": self.mode}
        emit("system", subtype="init", session_id=self.session_id, **about)

    def message(self, role: str, block: Json, **fields: object) -> None:
        message: Json = {"role": role, "content": [block]}
        if role == "assistant":
            message["model"] = "<synthetic>" if "error" in fields else self.model
        emit(role, message=message, parent_tool_use_id=None, session_id=self.session_id, **fields)

    def use_tool(self, name: str, arguments: Json) -> None:
        self.tool_calls += 1
        block = {"type": "tool_use", "id": f"toolu_{self.tool_calls}", "name": name, "input": arguments}
        self.message("assistant", block)

    def tool_started(self, command: str) -> None:
        self.use_tool("Bash", {"command": command})

    def tool_ended(self, command: str, output: str, status: int) -> None:
        content = f"Exit code {status}\n{output}" if status else output
        block = {"type": "tool_result", "tool_use_id": f"toolu_{self.tool_calls}", "content": content.rstrip("\n")}
        self.message("user", block | {"is_error": bool(status)})

    def listen(self, count: int) -> None:
        for _ in range(count):
            given = json.loads(sys.stdin.readline())
            emit("user", message=given["message"], uuid=given["uuid"], isReplay=True, session_id=self.session_id)
            self.prompt += str(given["message"]["content"])
            self.record(prompt=self.prompt)

    def model_usage(self, answers: int) -> Json:
        usage = {
            "inputTokens": INPUT_TOKENS * answers,
            "outputTokens": OUTPUT_TOKENS * answers,
            "cacheReadInputTokens": 0,
            "cacheCreationInputTokens": 0,
            "costUSD": COST_USD * answers,
        }
        return {self.model: usage} if answers else {}

    def result(self, answers: int, subtype: str = "success", **fields: object) -> None:
        if subtype == "success":
            fields["model_usage_since_last_result"] = self.model_usage(answers)
        emit(
            "result",
            subtype=subtype,
            is_error=not answers,
            session_id=self.session_id,
            duration_ms=int((time.time() - self.call["started"]) * 1000),
            num_turns=self.tool_calls + 1,
            total_cost_usd=COST_USD * self.session["answers"],
            usage={
                "input_tokens": INPUT_TOKENS * answers,
                "cache_creation_input_tokens": 0,
                "cache_read_input_tokens": 0,
                "output_tokens": OUTPUT_TOKENS * answers,
            },
            modelUsage=self.model_usage(self.session["answers"]),
            permission_denials=[],
            **fields,
        )

    def answer(self, text: str, verdict: Json | None) -> None:
        fields: Json = {"result": text, "terminal_reason": "completed", "api_error_status": None}
        if verdict is None:
            self.message("assistant", {"type": "text", "text": text})
        else:
            self.use_tool("StructuredOutput", verdict)
            self.tool_ended("", "Structured output provided successfully", 0)
            fields["structured_output"] = verdict
        self.result(1, **fields)

    def fail(self, kind: str, resets_at: int) -> None:
        fields: Json
        if kind == "usage-limit":
            info = {"status": "rejected", "resetsAt": resets_at, "rateLimitType": "five_hour", "isUsingOverage": False}
            emit("rate_limit_event", rate_limit_info=info, session_id=self.session_id)
            clock = time.strftime("%I:%M%p", time.gmtime(resets_at)).lstrip("0").replace(":00", "").lower()
            error, text = "rate_limit", f"You've hit your 5-hour limit · resets {clock} (UTC)"
            reason = "usage_limit_reached"
            fields = {"api_error_status": 429, "api_error_type": reason, "api_error": reason}
        elif kind == "login":
            error, text = "authentication_failed", "Failed to authenticate. API Error: 401 Invalid credentials"
            fields = {"api_error_status": 401, "api_error_type": "authentication_error"}
        elif kind == "no-login":
            error, text = "authentication_failed", "Not logged in · Please run /login"
            fields = {"api_error_status": None, "api_error": "no_credential"}
        else:
            error, text = "server_error", "API Error: 500 Internal server error."
            fields = {"api_error_status": 500, "api_error_type": "api_error"}
        details = {name: value for name, value in fields.items() if value}
        self.message("assistant", {"type": "text", "text": text}, error=error, is_api_error_message=True, **details)
        self.result(0, result=text, terminal_reason="api_error", **fields)


class Codex(Program):
    name = "codex"
    version = "codex-cli 0.177.3"
    sigterm_status = 1

    VALUED = frozenset(
        {"-c", "--config", "-m", "--model", "-s", "--sandbox", "-C", "--cd", "-p", "--profile", "-o"}
        | {"--output-last-message", "--output-schema", "--add-dir", "--enable", "--disable", "--color", "-a"}
    )

    def positionals(self) -> list[str]:
        """The words that belong to no option. A bare ``-i`` takes every word up to the next option."""
        found: list[str] = []
        taking_images = False
        words = iter(self.argv)
        for word in words:
            if word.startswith("-") and word != "-":
                taking_images = word in ("-i", "--image")
                self.images += word.startswith("--image=")
                if word.partition("=")[0] in ("-s", "--sandbox", "-C", "--cd") and found[:2] == ["exec", "resume"]:
                    die(f"error: unexpected argument '{word}' found", 2)
                if word in self.VALUED:
                    next(words, None)
            elif taking_images:
                self.images += 1
            else:
                found.append(word)
        return found

    def option(self, *names: str) -> str:
        values = option_values(self.argv, *names)
        if len(values) > 1:
            die(f"error: the argument '{names[-1]}' cannot be used multiple times", 2)
        return "".join(values)

    def parse(self) -> None:
        if self.argv[:2] == ["login", "status"]:
            die("Logged in using ChatGPT" if self.logged_in else "Not logged in", int(not self.logged_in))
        if self.argv[:1] == ["sandbox"]:
            sys.exit(0)
        words = self.positionals()
        self.option("-m", "--model")
        if directory := self.option("-C", "--cd"):
            self.cwd = str(Path(directory).resolve())
        if words[:1] != ["exec"]:
            self.stage = "interactive"
            self.resume = "".join(words[1:2])
            return
        # Anything but a UUID silently starts a new session.
        is_uuid = [len(part) for part in "".join(words[2:3]).split("-")] == [8, 4, 4, 4, 12]
        if is_uuid and words[1] in ("resume", "fork"):
            self.resume, self.forks = words[2], words[1] == "fork"
        if "--json" not in self.argv:
            die("Error: the scripted codex needs --json")
        if sandbox := self.option("-s", "--sandbox"):
            self.stage = "read-only" if sandbox == "read-only" else "writing"
        if {"--dangerously-bypass-approvals-and-sandbox", "--yolo"} & set(self.argv):
            self.stage = "writing"
        if schema := self.option("--output-schema"):
            self.schema = json.loads(Path(schema).read_bytes())
        self.prompt = sys.stdin.read()
        if not self.prompt.strip():
            die("No prompt provided via stdin.")

    def refusal(self, known: bool) -> str:
        failed = "Error: thread/resume: thread/resume failed:"
        if not known:
            return f"{failed} no rollout found for thread id {self.resume} (code -32600)"
        self.writer = self.transcript.with_suffix(".lock").open("w")
        try:
            fcntl.flock(self.writer, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return f"{failed} thread {self.resume} already has an active writer (code -32600)"
        return ""

    def begin(self) -> None:
        emit("thread.started", thread_id=self.session_id)
        emit("turn.started")

    def command(self, kind: str, command: str, output: str, exit_code: int | None, status: str) -> None:
        import shlex

        item = {"id": f"item_{self.tool_calls}", "type": "command_execution"}
        outcome = {"aggregated_output": output, "exit_code": exit_code, "status": status}
        emit(kind, item={**item, "command": f"/bin/bash -lc {shlex.quote(command)}", **outcome})

    def tool_started(self, command: str) -> None:
        self.command("item.started", command, "", None, "in_progress")

    def tool_ended(self, command: str, output: str, status: int) -> None:
        self.command("item.completed", command, output, status, "failed" if status else "completed")
        self.tool_calls += 1

    def answer(self, text: str, verdict: Json | None) -> None:
        emit("item.completed", item={"id": f"item_{self.tool_calls}", "type": "agent_message", "text": text})
        usage = {
            "input_tokens": INPUT_TOKENS * self.session["answers"],
            "cached_input_tokens": 0,
            "cache_write_input_tokens": 0,
            "output_tokens": OUTPUT_TOKENS * self.session["answers"],
            "reasoning_output_tokens": 0,
        }
        emit("turn.completed", usage=usage)

    def fail(self, kind: str, resets_at: int) -> None:
        if kind == "usage-limit":
            message = f"You’ve hit your usage limit. Try again at {self.local_time(resets_at)}."
        elif kind == "login":
            message = "unexpected status 401 Unauthorized: Invalid credentials"
        elif kind == "no-login":
            message = "unexpected status 401 Unauthorized: Missing bearer or basic authentication in header"
        else:
            message = "We’re currently experiencing high demand, which may cause temporary errors."
        emit("error", message=message)
        emit("turn.failed", error={"message": message})

    @staticmethod
    def local_time(epoch: int) -> str:
        """``7:15 PM`` today, and ``Dec 28th, 2026 7:15 PM`` on another day."""
        moment = time.localtime(epoch)
        clock = time.strftime("%I:%M %p", moment).lstrip("0")
        if moment[:3] == time.localtime()[:3]:
            return clock
        day = moment.tm_mday
        suffix = "th" if 11 <= day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
        return time.strftime(f"%b {day}{suffix}, %Y {clock}", moment)


def main() -> NoReturn:
    sys.stdin.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    program = Claude if sys.argv[2] == "claude" else Codex
    sys.exit(program(Files(Path(sys.argv[1])), sys.argv[3:]).main())
