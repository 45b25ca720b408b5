"""The system's nginx, serving HTTPS on loopback with a certificate that nothing is told to trust."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.world import wait_for

CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate cert.pem;
        ssl_certificate_key key.pem;
        location / {{
            proxy_pass {target};
            proxy_set_header X-Forwarded-Proto $scheme;
            {more}
        }}
    }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@contextmanager
def https_proxy(root, port, target, more=""):
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not (nginx and shutil.which("openssl")):
        reason = "nginx or openssl is not installed. Run `apt-get install nginx openssl`."
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    root.mkdir()
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -keyout key.pem -out cert.pem"
    subprocess.run(certify.split(), cwd=root, check=True, capture_output=True)
    (root / "nginx.conf").write_text(CONFIG.format(port=port, target=target, more=more))
    with subprocess.Popen([nginx, "-p", root, "-c", root / "nginx.conf", "-e", "stderr"]) as process:
        try:
            # It writes this once it listens.
            wait_for(lambda: (root / "nginx.pid").exists() or process.poll() is not None)
            assert process.poll() is None
            yield
        finally:
            process.terminate()
