import os
import signal

import pytest
import structlog
from hypothesis import HealthCheck, settings

from order_taker import context
from order_taker.host import runs
from order_taker.views import backend
from tests.support import forking, json_host
from tests.support.world import World

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")
# By default a logged exception is drawn with all its locals, which takes seconds.
structlog.configure([structlog.processors.format_exc_info, structlog.processors.KeyValueRenderer()])
# Under `&` or nohup these are ignored, and children would inherit that. They do not inherit a handler.
for _number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(_number) is signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


@pytest.fixture(autouse=True)
def _no_real_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.getbasetemp() / "no-home"))
    for name in list(os.environ):
        if name.startswith(("XDG_", "GH_", "GITHUB_", "GITEA_", "CLAUDE", "ANTHROPIC_", "CODEX_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(autouse=True)
def _forked_supervisors(monkeypatch):
    monkeypatch.setattr(runs, "start_supervisor", forking.start_supervisor)


@pytest.fixture(autouse=True)
def _host_behind_json(monkeypatch):
    monkeypatch.setattr(context, "local_host", json_host.local_host)
    monkeypatch.setattr(backend, "local_host", json_host.local_host)


@pytest.fixture
def make_world(tmp_path_factory):
    """Makes worlds whose daemon has not started."""
    made = []

    def make(**options):
        made.append(World(tmp_path_factory.mktemp("world"), **options))
        return made[-1]

    yield make
    for world in made:
        world.close()


@pytest.fixture
def w(make_world):
    """A world whose daemon has made its first poll."""
    return make_world().start()
