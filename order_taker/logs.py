"""The daemon's own log: JSON lines in a rotated file, and readable lines on a terminal."""

import json
import logging
import sys
from collections.abc import Callable
from logging.handlers import RotatingFileHandler
from pathlib import Path

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

MAX_BYTES, BACKUPS = 5_000_000, 3


def configure_logs(path: Path, redact: Callable[[str], str], colors: bool) -> None:
    def scrub(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
        return {key: redact(value) if isinstance(value, str) else value for key, value in event.items()}

    def handler(target: logging.Handler, renderer: Processor) -> logging.Handler:
        shared: list[Processor] = [
            structlog.stdlib.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.format_exc_info,
            scrub,
        ]
        target.setFormatter(structlog.stdlib.ProcessorFormatter(processors=[*shared, renderer]))
        return target

    path.parent.mkdir(parents=True, exist_ok=True)
    file = RotatingFileHandler(path, maxBytes=MAX_BYTES, backupCount=BACKUPS, encoding="utf-8")
    console = logging.StreamHandler(sys.stderr)
    # A service manager keeps stderr without rotating it, so only trouble goes there.
    console.setLevel(logging.INFO if sys.stderr.isatty() else logging.WARNING)
    readable = structlog.dev.ConsoleRenderer(
        colors=colors, repr_native_str=True, exception_formatter=structlog.dev.plain_traceback
    )
    handlers = [handler(file, structlog.processors.JSONRenderer(json.dumps)), handler(console, readable)]
    logging.basicConfig(handlers=handlers, level=logging.WARNING, force=True)
    logging.getLogger("order_taker").setLevel(logging.INFO)
    # A full disk must not turn every log line into a traceback.
    logging.raiseExceptions = False
    structlog.configure(
        processors=[structlog.processors.format_exc_info, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("order_taker"),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
