"""A real Gitea on loopback, with an organization and its people. Only what would call out is switched off."""

import os
import pwd
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import requests

from tests.support.programs import unavailable
from tests.support.proxy import free_port
from tests.support.world import wait_for

BINARY = Path(__file__).resolve().parents[2] / ".tools/gitea/bin/gitea"
PASSWORD = "test-password-1"
BOT, OWNER, WRITERS = "orderbot", "alice", ("bob", "mallory", "orderbot")
SCOPES = ["write:issue", "write:repository", "read:user"]
CONFIG = """\
RUN_MODE = prod
RUN_USER = {user}
WORK_PATH = {directory}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}/
LOCAL_ROOT_URL = {inside}/
USE_SUB_URL_PATH = {has_prefix}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {directory}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
SECRET_KEY = {secret}
INTERNAL_TOKEN = {secret}
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, prefix="", url="", more=""):
        """`url` is where a proxy in front of it is. `more` is added to its settings."""
        if not BINARY.exists():
            unavailable("Gitea is not installed. Run script/install-tools (it needs micromamba).")
        self.port, self.tokens, self.process = free_port(), {}, None
        self.inside = f"http://127.0.0.1:{self.port}{prefix}"
        self.url = url or self.inside
        # It refuses to run as root, and `nobody` may be unable to reach the checkout or pytest's directories.
        self.directory = Path(tempfile.mkdtemp(prefix="gitea-")).resolve()
        who = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
        settings = {"user": who.pw_name, "secret": secrets.token_hex(32), "has_prefix": bool(prefix)}
        (self.directory / "app.ini").write_text(CONFIG.format(**vars(self), **settings) + more)
        self._command = [shutil.copy(BINARY, self.directory), "-c", self.directory / "app.ini", "-w", self.directory]
        path = os.pathsep.join([str(Path(shutil.which("git")).parent), os.defpath])
        self._options = {"cwd": self.directory, "env": {"HOME": str(self.directory), "USER": who.pw_name, "PATH": path}}
        if not os.getuid():
            for owned in (self.directory, self.directory / "app.ini"):
                os.chown(owned, who.pw_uid, who.pw_gid)
            self._options |= {"user": who.pw_uid, "group": who.pw_gid, "extra_groups": []}
        self._http = requests.Session()
        self._http.trust_env = False

    def __enter__(self):
        try:
            self.start()
            self._populate()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self._http.close()
        shutil.rmtree(self.directory, ignore_errors=True)

    def start(self):
        with (self.directory / "out.log").open("a") as log:
            self.process = subprocess.Popen([*self._command, "web"], stdout=log, stderr=log, **self._options)
        wait_for(self._is_up, pause=0.05)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, (self.directory / "out.log").read_text()
        try:
            return self._http.get(f"{self.inside}/api/healthz", timeout=5).ok
        except requests.RequestException:
            return False

    def _populate(self):
        create = f"admin user create --admin --username root --password {PASSWORD} --email root@example.test"
        subprocess.run([*self._command, *create.split()], check=True, capture_output=True, **self._options)
        self.tokens["root"] = self.new_token("root")
        for name in (OWNER, *WRITERS):
            user = {"username": name, "email": f"{name}@example.test", "password": PASSWORD}
            self.call("root", "POST", "/admin/users", user | {"must_change_password": False})
            self.tokens[name] = self.new_token(name, SCOPES if name == BOT else ["all"])
        self.call(OWNER, "POST", "/orgs", {"username": "acme"})

    def new_token(self, who, scopes=("all",)):
        """Only a password can make one."""
        fields = {"name": secrets.token_hex(4), "scopes": list(scopes)}
        return self._http.post(f"{self.inside}/api/v1/users/{who}/tokens", json=fields, auth=(who, PASSWORD)).json()[
            "sha1"
        ]

    def call(self, who, method, path, body=None, **options):
        headers = {"Authorization": f"Bearer {self.tokens[who]}"}
        answer = self._http.request(method, f"{self.inside}/api/v1{path}", json=body, headers=headers, **options)
        assert answer.ok, f"{method} {path}: {answer.status_code} {answer.text}"
        return answer.json() if answer.content and "json" in answer.headers["content-type"] else answer.text

    def on_the_page(self, who, path, form=None, **options):
        """What only a browser can do. Returns the answer's text."""
        with requests.Session() as browser:
            browser.trust_env = False
            browser.post(f"{self.inside}/user/login", {"user_name": who, "password": PASSWORD})
            browser.get(f"{self.inside}/")
            answer = browser.post(
                self.inside + path, form, headers={"X-Csrf-Token": browser.cookies["_csrf"]}, **options
            )
        assert answer.ok, answer.text
        return answer.text
