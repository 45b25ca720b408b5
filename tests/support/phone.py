"""Receives what the daemon gives its `notify` command."""

import json

from order_taker.router import notify


class Phone:
    def __init__(self, w):
        self._w, self._file = w, w.root / "notified"
        w.configure(notify=f"cat >> {self._file}; env > {w.root}/env")
        assert not self.restart()

    def restart(self):
        self._notifier = notify.Notifier(self._w.context)
        return self.news()

    def news(self):
        self._file.write_text("")
        self._notifier.step()
        return [json.loads(line) for line in self._file.read_text().splitlines()]
