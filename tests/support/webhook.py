"""GitHub's side of a webhook."""

import hmac
import http.client
import socket
from contextlib import closing

SECRET = "It's a Secret to Everybody"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def turn_on(w, port=None):
    """With polls so rare that only a delivery explains a quick answer. Returns the port."""
    (w.paths.config.parent / "webhook-secret").write_text(f"{SECRET}\n")
    webhook = {"port": port or free_port(), "secret_file": "~/.config/order_taker/webhook-secret"}
    w.configure(poll_interval_seconds=300, webhook=webhook)
    return webhook["port"]


def post(port, body, signature):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", "/webhook", body, {} if signature is None else {"X-Hub-Signature-256": signature})
        return connection.getresponse().status


def deliver(port, body):
    return post(port, body, f"sha256={hmac.new(SECRET.encode(), body, 'sha256').hexdigest()}")
