"""The real ``claude`` and ``codex``, pointed at a model stub and kept out of the user's home."""

import base64
import json
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.model_stub import DUMMY_KEY, ModelStub

INSTALLED = Path(__file__).resolve().parents[2] / ".tools/agents/node_modules/.bin"
REFRESH_TOKEN = "made-up-refresh-token"
# In a terminal, Claude's first start calls its makers' host whatever the model's address, and quits if that fails.
USED_BEFORE = {"hasCompletedOnboarding": True}

# Claude refuses to bypass permissions as root. In a user namespace it is an ordinary user with no capabilities
# who owns root's files, so it can reach the checkout and commit in the daemon's worktrees. This is no sandbox.
AS_ORDINARY_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def real_programs(bin_dir: Path, home: Path, stub: ModelStub, *, subscription: bool = False) -> dict[str, str]:
    """Write both launchers into ``bin_dir`` and return a whole environment for them, with no retries.

    ``subscription`` logs Claude in as a plan's user, the only kind that meets a usage limit.
    """
    node = shutil.which("node")
    if not (node and (INSTALLED / "claude").exists() and (INSTALLED / "codex").exists()):
        unavailable("The real claude and codex are not installed. Run script/install-tools (it needs Node.js).")

    temporary = home / "tmp"
    temporary.mkdir(parents=True, exist_ok=True)
    bin_dir.mkdir(parents=True, exist_ok=True)
    (home / ".claude.json").write_text(json.dumps(USED_BEFORE))
    _write_launcher(bin_dir / "claude", [*_drop_root(), str(INSTALLED / "claude")])
    # With its default features it looks for plugins on the internet. As its proxy, the stub refuses that.
    offline = f"export HTTPS_PROXY=${{HTTPS_PROXY:-{stub.url}}}\n"
    _write_launcher(bin_dir / "codex", [node, str(INSTALLED / "codex")], offline)

    env = {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(bin_dir), str(Path(shutil.which("git")).parent), os.defpath]),
        "TMPDIR": str(temporary),
        "CLAUDE_CODE_TMPDIR": str(temporary),
        "CLAUDE_CODE_MAX_RETRIES": "0",
        **stub.claude_env(),
        **stub.codex_env(home / ".codex", retries=False),
    }
    if subscription:
        del env["ANTHROPIC_API_KEY"]
        env["CLAUDE_CODE_OAUTH_TOKEN"] = DUMMY_KEY
    return env


def trust(home: Path, clone: Path, *worktrees: Path) -> None:
    """Answer what both programs would ask in a terminal before they show their prompt."""
    answers = {
        "bypassPermissionsModeAccepted": True,
        "customApiKeyResponses": {"approved": [DUMMY_KEY[-20:]]},
        "projects": {str(path): {"hasTrustDialogAccepted": True} for path in (clone, *worktrees)},
    }
    (home / ".claude.json").write_text(json.dumps(USED_BEFORE | answers))
    with (home / ".codex/config.toml").open("a") as file:
        file.write(f'[projects."{clone}"]\ntrust_level = "trusted"\n')


def access_token(expires_at: float) -> str:
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, {"exp": int(expires_at)}, "made-up signature"))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def subscribe(home: Path, seconds_left: float) -> str:
    """Save a made-up login as `codex login` does for a subscription, and return its access token."""
    token = access_token(time.time() + seconds_left)
    tokens = {"id_token": access_token(1), "access_token": token, "refresh_token": REFRESH_TOKEN}
    saved = {"auth_mode": "chatgpt", "OPENAI_API_KEY": None, "tokens": tokens | {"account_id": "made-up-account"}}
    (home / ".codex").mkdir(exist_ok=True)
    (home / ".codex/auth.json").write_text(json.dumps(saved))
    return token


def _drop_root() -> list[str]:
    if os.geteuid() != 0:
        return []
    if not shutil.which("unshare") or subprocess.run([*AS_ORDINARY_USER, "true"], capture_output=True).returncode:
        unavailable("Claude cannot work as root, and `unshare --user` fails here. Run the tests as another user.")
    return [shutil.which("unshare"), *AS_ORDINARY_USER[1:]]


def _write_launcher(path: Path, command: list[str], first: str = "") -> None:
    path.write_text(f'#!/bin/sh\n{first}exec {shlex.join(command)} "$@"\n')
    path.chmod(0o755)


def unavailable(reason: str) -> None:
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
