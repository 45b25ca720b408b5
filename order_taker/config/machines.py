"""Checks `run_on` and `temporal`."""

import re

from order_taker.config.settings import LOCAL, Config, ConfigFile, Repo
from order_taker.errors import Problem

FILES = ("key_file", "tls_ca_file", "tls_cert_file", "tls_key_file", "api_key_file")
# It is also a directory's name, a part of a git ref, and a host for ssh.
NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\]):(?P<port>\d{1,5})", re.ASCII)


def name(text: str, where: str) -> str:
    if not NAME.fullmatch(clean := text.lower()):
        raise Problem(
            f"{where} holds {text!r}, which is not a machine's name. "
            'Use a letter and then up to 39 letters, digits, - or _, such as "mini".'
        )
    return clean


def worker_name(text: str) -> str:
    if (clean := name(text, "The command")) == LOCAL:
        raise Problem(f'"{LOCAL}" stands for the daemon\'s own machine. Give the worker another name.')
    return clean


def workers(config: Config) -> list[str]:
    """Every one that is listed for some repo."""
    return list(dict.fromkeys(one for repo in config.repos.values() for one in repo.run_on if one != LOCAL))


def check(file: ConfigFile, repos: dict[str, Repo]) -> None:
    if not (temporal := file.temporal):
        if listed := workers(Config(file, repos)):
            raise Problem(f"run_on lists {listed[0]}, but there is no temporal. Add it, with address and key_file.")
        return
    if not (found := ADDRESS.fullmatch(temporal.address)) or not 0 < int(found["port"]) < 65536:
        raise Problem(f'temporal.address is {temporal.address!r}. Write a host and a port, such as "hub.example:7233".')
    if bool(temporal.tls_cert_file) != bool(temporal.tls_key_file):
        raise Problem("temporal.tls_cert_file and temporal.tls_key_file go together. Set both, or neither.")
