"""The config, the key, the service, and what one machine is spared."""

import json
import plistlib
import subprocess
import sys
from pathlib import Path

import pytest

from order_taker import config
from order_taker.config.settings import Temporal
from order_taker.errors import Problem
from order_taker.host.redaction import Redactor
from order_taker.host.sandbox import private_paths
from order_taker.system.key_files import fleet_key
from tests.support.fleet import write_key
from tests.support.machine import Machine

TEMPORAL = {"address": "hub.example:7233", "key_file": "fleet.key"}


def parse(directory=Path("/etc/taker"), own=None, **keys):
    given = {"authorized_authors": ["alice"], "go_word": "go", "repos": {"a/one": {"path": "one"} | (own or {})}}
    return config.parse(json.dumps(given | keys).encode(), directory)


def test_run_on_is_local_unless_the_top_level_or_the_repo_says_otherwise():
    assert parse().repos["a/one"].run_on == ["local"]
    assert parse(temporal=TEMPORAL, run_on=["Mini", "mini", "local"]).repos["a/one"].run_on == ["mini", "local"]
    loaded = parse(temporal=TEMPORAL, run_on=["mini"], own={"run_on": ["mac"]})
    assert (loaded.repos["a/one"].run_on, loaded.file.temporal.key_file) == (["mac"], "/etc/taker/fleet.key")


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"run_on": ["mini"]}, "run_on lists mini, but there is no temporal"),
        ({"run_on": []}, "at least one item"),
        ({"run_on": ["-oProxyCommand=x"], "temporal": TEMPORAL}, "not a machine's name"),
        ({"temporal": TEMPORAL | {"address": "http://hub"}}, "Write a host and a port"),
        ({"temporal": {"address": "hub:7233"}}, "temporal.key_file is missing"),
        ({"temporal": TEMPORAL | {"tls_cert_file": "cert.pem"}}, "go together"),
    ],
)
def test_a_bad_setting_is_named(keys, told):
    with pytest.raises(Problem, match=told):
        parse(**keys)


@pytest.mark.parametrize(
    ("key", "mode", "told"),
    [
        (None, 0, "Cannot read temporal.key_file"),
        ("0123456789abcdefghijklmnopqrstu", 0o600, "at least 32 random characters"),
        ("ab" * 32, 0o600, "at least 32 random characters"),
        ("0123456789abcdefghijklmnopqrstuv", 0o640, "chmod 600"),
    ],
)
def test_a_weak_or_open_key_is_refused(tmp_path, key, mode, told):
    if key:
        write_key(tmp_path / "key", key)
        (tmp_path / "key").chmod(mode)

    with pytest.raises(Problem, match=told) as raised:
        fleet_key(Temporal(address="hub:1", key_file=str(tmp_path / "key")))
    assert not key or key not in str(raised.value)


def test_the_key_is_redacted_and_hidden_from_the_sandbox(tmp_path):
    key, loaded = write_key(tmp_path / "fleet.key"), parse(tmp_path, temporal=TEMPORAL)

    assert Redactor(lambda: loaded, list)(f"It is {key}.") == "It is [redacted]."
    assert tmp_path / "fleet.key" in private_paths(loaded)


ONE_MACHINE = """
import os, sys
from order_taker import daemon
from order_taker.paths import Paths
from order_taker.router import Outbox, Router
from order_taker.views import backend, status

context = daemon.open_context(Paths.default(), os.environ)
daemon.require_programs(context)
Router(context, Outbox(context)).step()
daemon.janitor.Janitor(context).step()
status.status(backend.Backend())
spared = "temporalio", "order_taker.fleet.", "order_taker.worker"
print(*sorted(name for name in sys.modules if name.startswith(spared)))
"""


def test_one_machine_imports_nothing_of_temporal(make_world):
    done = subprocess.run([sys.executable, "-c", ONE_MACHINE], env=make_world().env, capture_output=True, text=True)

    assert (done.stderr, done.stdout.split()) == ("", ["order_taker.fleet.installed", "order_taker.fleet.machines"])


@pytest.mark.parametrize("program", ["launchctl", "systemctl"])
def test_a_worker_is_a_service_of_its_own(tmp_path, capsys, program):
    machine = Machine(tmp_path, capsys, program)
    assert machine.run("install", "--worker", "mini").status == 1
    write_key(machine.config.with_name("fleet.key"))
    machine.config.write_text(json.dumps(json.loads(machine.config.read_text()) | {"temporal": TEMPORAL}))

    assert machine.run("install", "--worker", "mini").status == 0
    [file] = machine.file.parent.iterdir()
    assert "order_taker-worker-mini." in file.name
    if program == "launchctl":
        assert plistlib.loads(file.read_bytes())["ProgramArguments"][1:] == ["worker", "mini"]
    else:
        assert '"worker" "mini"' in file.read_text()
    machine.manager.changes()
    assert machine.run("restart").status == 0 and "worker-mini" in machine.manager.changes()[-1]
    assert machine.run("uninstall", "--worker", "mini").status == 0 and not file.exists()
