"""Fills the templates. Every value is redacted and escaped on its way in, so no template can forget to."""

import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from order_taker.console import prose
from order_taker.console.access import Access
from order_taker.core.wording.messages import dollars, duration
from order_taker.views.backend import Backend
from order_taker.views.overview import Overview
from order_taker.views.secrets import scrubber

MAX_NOTICES = 50


class Notice(NamedTuple):
    text: str
    is_problem: bool = False
    # The address of the form that was sent, and its fields if they are to be put back.
    form: str = ""
    typed: Mapping[str, str] = {}


class Pages:
    def __init__(self, backend: Backend, access: Access) -> None:
        self.overview, self.scrub = Overview(backend), scrubber(backend, access.token, access.session)
        self._notices: dict[str, Notice] = {}
        self._templates = Environment(
            loader=FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            finalize=self._finalize,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        home = backend.environ.get("HOME", "").rstrip("/")
        self._templates.filters |= {
            "dollars": dollars,
            "duration": duration,
            "count": "{:,}".format,
            "iso": lambda at: datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds"),
            "link": lambda url: url if url.startswith(("https://", "http://")) else "",
            "tilde": lambda text: text.replace(f"{home}/", "~/") if home else text,
            "markdown": lambda text: prose.markdown(self.scrub(text)),
            "code_spans": lambda text: prose.code_spans(self.scrub(text)),
            "advice": lambda text: prose.advice(self.scrub(text)),
            # For text that is to be cut, since the cut could halve a secret.
            "scrub": self.scrub,
        }
        self._form_key = access.form_key

    def _finalize(self, value: object) -> object:
        return value if isinstance(value, Markup | int | float) else self.scrub(str(value))

    def keep(self, notice: Notice) -> str:
        """For the page that a redirect leads to. Only its name goes in the address, so no link can forge one."""
        name = secrets.token_hex(6)
        self._notices = dict([*self._notices.items(), (name, notice)][-MAX_NOTICES:])
        return name

    def take(self, name: str) -> Notice | None:
        return self._notices.pop(name, None)

    def render(self, name: str, status: int = 200, /, **values: object) -> HTMLResponse:
        typed = notice.typed if isinstance(notice := values.get("notice"), Notice) else {}
        pulse = self.overview.pulse()
        shared = {"pulse": pulse, "form_key": self._form_key, "notice": None, "typed": typed, "here": "/"}
        return HTMLResponse(self._templates.get_template(f"{name}.html").render(shared | values), status)

    # These two are given nothing that is private, and read nothing from the store.

    def sign_in(self, query: list[tuple[str, str]], wrong: bool = False, back: str = "") -> HTMLResponse:
        page = self._templates.get_template("sign_in.html")
        return HTMLResponse(page.render(query=query, wrong=wrong, back=back), 401)

    def refusal(self, text: str, status: int) -> HTMLResponse:
        return HTMLResponse(self._templates.get_template("refusal.html").render(text=text), status)
