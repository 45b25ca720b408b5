"""The console served from this process, and the system's Chromium to look at it with."""

import shutil
import threading
from contextlib import contextmanager

from order_taker.console.server import Console

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
SMALL_PHONE = PHONE | {"viewport": {"width": 320, "height": 568}}
PUBLIC_NAME = "desk.example.test"
DESKTOP = {"viewport": {"width": 1280, "height": 860}}


def chromium_path():
    return shutil.which("chromium")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # It can look up no name but one for loopback, so it reaches nothing but the console.
        no_names = f"--host-resolver-rules=MAP {PUBLIC_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        with playwright.chromium.launch(executable_path=chromium_path(), args=[no_names, "--no-proxy-server"]) as made:
            yield made


@contextmanager
def serving(backend):
    console = Console(backend, port=0)
    console.origin = console.links[0].partition("/?")[0]
    thread = threading.Thread(target=console.run)
    thread.start()
    try:
        yield console
    finally:
        console.server.should_exit = True
        thread.join()
