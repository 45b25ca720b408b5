"""Makes files that an agent can read out of what people attach."""

import codecs
import hashlib
import re
from urllib.parse import unquote

from order_taker.core.text.characters import INVISIBLE, SMUGGLED
from order_taker.core.values import AgentFile, Message
from order_taker.forge.api import Attachments
from order_taker.forge.downloads import NotFound, Unavailable
from order_taker.system import pdf

MAX_BYTES = 10 * 2**20
MAX_NAME = 80
PDF = b"%PDF-"
# An agent's program judges a file by its suffix, and refuses text that is named like something else.
TEXT = (".txt", ".log", ".md", ".patch", ".diff", ".json", ".jsonl", ".csv", ".tsv")
PAGE = re.compile(rb"\s*+<(?:!doctype html|html)", re.IGNORECASE)


def fetch_file(attachments: Attachments, address: str, message: Message) -> tuple[list[AgentFile], str]:
    """The file, with a PDF's text beside it, and what of it the agent may be unable to read."""
    name = unquote(address.partition("?")[0].rpartition("/")[2])
    try:
        data = attachments.fetch(address, message, MAX_BYTES, _readable)
    except NotFound as error:
        raise Unavailable(f"{error}, {attachments.why_missing}") from None
    if not data.startswith(PDF):
        return [text_file(address, name, data)], ""
    document = AgentFile(_name(address, name, (".pdf",)), data)
    try:
        text = INVISIBLE.sub("", SMUGGLED.sub("", pdf.text_of(data)))
    except pdf.NoText as error:
        return [document], f"the agent has the PDF but not its text, since {error}"
    return [document, AgentFile(f"{document.name}.txt", text.encode())], ""


def text_file(source: str, name: str, data: bytes) -> AgentFile:
    return AgentFile(_name(source, name, TEXT), data)


def _readable(data: bytes) -> bytes:
    """Told by its bytes. Text is kept as it is, so that a patch still applies."""
    if data.startswith(PDF):
        return data
    # PowerShell writes its logs so.
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    # As git tells the two apart.
    if b"\0" in data[:8000]:
        raise Unavailable("it is neither text nor a PDF")
    if PAGE.match(data):
        raise Unavailable("the server answered with a web page, as it does when it wants a sign-in")
    return data


def _name(source: str, name: str, suffixes: tuple[str, ...]) -> str:
    """The prefix keeps two of one name apart, and any from being a file that an agent loads by itself."""
    plain = re.sub(r"[^\w.-]+", "_", name, flags=re.ASCII)[-MAX_NAME:]
    digest = hashlib.sha256(source.encode()).hexdigest()[:8]
    return f"{digest}-{plain}{'' if plain.lower().endswith(suffixes) else suffixes[0]}"
