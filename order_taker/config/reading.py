"""From the config file's bytes to each repo's settings."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

import msgspec

from order_taker.config import cron, forges, machines, pulls
from order_taker.config.settings import Chore, Config, ConfigFile, ForgeSettings, Gitea, GitHub, Repo, Settings
from order_taker.config.shape import UnknownKey, conform, keys, spelled
from order_taker.errors import Problem

MAX_BYTES = 1_048_576
REPO_NAME = re.compile(r"(?:\w+://[^/]+/|[\w.-]+@[^:/]+:|[\w-]+(?:\.[\w-]+)+/)?([\w-]+/[\w.-]+?)(?:\.git)?/*", re.ASCII)
# What a browser's address bar has after the repo: /tree/main, ?tab=readme-ov-file, #readme.
PAGE = re.compile(r"^(https?://[^/]+/[^/]+/[^/?#]+)[/?#].*")
HANDLE = re.compile(r"[\w-]+(\[bot\])?", re.ASCII)
# By the character at which the JSON went wrong.
ADVICE = {
    "/#": "JSON has no comments; a key that begins with _ serves as one.",
    "'“”‘’": "JSON takes only straight double quotes.",
    "\u00a0": "That is a non-breaking space; type a plain one.",
}


def load(path: Path) -> Config:
    content = read(path)
    with naming(path):
        return parse(content, path.parent)


def read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise Problem(f"There is no config at {path}. Run `order_taker init` in your clone to write one.") from None
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}. Check that it is a file that you may read.") from None


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise Problem(f"{path}: {problem}") from None


def parse(content: bytes, directory: Path) -> Config:
    """Relative paths are taken from `directory`, so that they mean the same to every command."""
    given: Any = _conform(decode(content))
    for section, key in (
        ("github", "token_file"),
        ("github", "private_key_file"),
        ("gitea", "token_file"),
        ("webhook", "secret_file"),
    ):
        if (given.get(section) or {}).get(key):
            given[section][key] = str(_path(given[section][key], directory, f"{section}.{key}"))
    for key in machines.FILES:
        if (given.get("temporal") or {}).get(key):
            given["temporal"][key] = str(_path(given["temporal"][key], directory, f"temporal.{key}"))
    if given.get("env_file"):
        given["env_file"] = str(_path(given["env_file"], directory, "env_file"))
    server = forges.settle(given)
    defaults = {key: value for key, value in given.items() if key in Settings.__struct_fields__}
    repos: dict[str, Repo] = {}
    for key, entry in given["repos"].items():
        if not (name := repo_name(key, server)):
            raise Problem(f'repos.{key} does not name a repo. Write it as "owner/name".')
        if name in repos:
            raise Problem(f"repos names {name} twice. Keep one entry.")
        own = {setting: value for setting, value in entry.items() if setting not in ("path", "push_repo", "chores")}
        clone = _path(entry["path"], directory, f"repos.{key}.path")
        repos[name] = _repo(defaults, own, key, clone, _push_repo(entry.get("push_repo", ""), key, server))
        chores = _chores(msgspec.convert(entry.get("chores", []), list[Chore]), key)
        repos[name] = msgspec.structs.replace(repos[name], name=name, chores=chores)
    file = msgspec.convert(given, ConfigFile)
    forges.check(file)
    machines.check(file, repos)
    return Config(file, {name: msgspec.structs.replace(repo, forge=file.forge.kind) for name, repo in repos.items()})


def repo_name(text: str, server: str = "") -> str:
    """`owner/name` in lower case, from that or from a URL; empty when it is neither. `server` may be under a path."""
    text = text.strip().lower()
    if prefix := urlsplit(server).path.lower():
        text = re.sub(rf"^(https?://[^/]+){re.escape(prefix)}(?=/[^/]+/[^/])", r"\1", text)
    found = REPO_NAME.fullmatch(PAGE.sub(r"\1", text))
    return found[1] if found and found[1].split("/")[1].strip(".") else ""


def handle(text: str, where: str) -> str:
    if not HANDLE.fullmatch(clean := text.strip().removeprefix("@").lower()):
        raise Problem(f'{where} holds {text!r}, which is not a handle. Write each one like "octocat".')
    return clean


def forge_section(path: Path) -> ForgeSettings:
    """This part alone, from a file that may have no repo yet."""
    content = read(path)
    with naming(path):
        given = decode(content)
        sections = {spelled(key): given[key] for key in given} if isinstance(given, dict) else {}
        key, kind = ("gitea", Gitea) if sections.get("gitea") else ("github", GitHub)
        section: Any = conform(sections.get(key) or {}, msgspec.inspect.type_info(kind), key)
        forges.settle({key: section})
        if section.get("token_file"):
            section["token_file"] = str(_path(section["token_file"], path.parent, f"{key}.token_file"))
        return cast(ForgeSettings, msgspec.convert(section, kind))


def _conform(given: object) -> object:
    shape = msgspec.inspect.type_info(ConfigFile)
    try:
        return conform(given, shape)
    except UnknownKey as unknown:
        # A real key in the wrong place is better sent home than matched with a neighbour.
        homes = [path for path, field in keys(shape) if field.encode_name == unknown.name]
        if not homes:
            raise
        depth = min(home.count(".") for home in homes)
        nearest = (home.rpartition(".")[0] for home in homes if home.count(".") == depth)
        parent = " or ".join(nearest).replace("repos.*", "a repo's entry")
        raise Problem(f"{unknown.path} is not a setting there. Move it to {parent or 'the top level'}.") from None


def decode(content: bytes) -> object:
    if len(content) > MAX_BYTES:
        raise Problem("The file is over 1 MiB, which is more than a config needs. Check that it is the right file.")
    if not content.strip():
        raise Problem("The file is empty. Delete it, and run `order_taker init` in your clone.")
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        # Before Python 3.13 the position is the bracket's, not the comma's.
        before = error.doc[: error.pos + 1].removesuffix("}").removesuffix("]").rstrip()
        if before.endswith(",") and error.doc[len(before) :].lstrip()[:1] in ("}", "]"):
            error = json.JSONDecodeError("JSON allows no comma after the last item", error.doc, len(before) - 1)
        found = error.doc[error.pos : error.pos + 1]
        advice = next((advice for marks, advice in ADVICE.items() if found and found in marks), "Mend the JSON there.")
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise Problem(f"line {error.lineno}, column {error.colno}: {cause}. {advice}") from None
    except UnicodeDecodeError:
        raise Problem("The file is not UTF-8 text. Save it as UTF-8.") from None
    except (RecursionError, ValueError):
        raise Problem("The file nests too deeply, or holds a vast number. Check that it is the right file.") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found and not key.startswith("_"):
            raise Problem(f"{key} is set twice in one object. Keep one.")
        found[key] = value
    return found


def _path(text: str, directory: Path, key: str) -> Path:
    try:
        return directory / Path(text).expanduser()
    except RuntimeError:
        raise Problem(f"{key} is {text!r}, but there is no such user. Write ~/ for your own home.") from None


def _overlay(defaults: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Objects merge key by key; anything else is replaced."""
    both = [key for key in own if isinstance(own[key], dict) and isinstance(defaults.get(key), dict)]
    return defaults | own | {key: _overlay(defaults[key], own[key]) for key in both}


def _push_repo(text: str, repo: str, server: str) -> str:
    name = repo_name(text, server)
    if text and not name:
        raise Problem(f'repos.{repo}.push_repo is {text!r}, which does not name a repo. Write it as "owner/name".')
    return "" if name == repo_name(repo, server) else name


def _repo(defaults: dict[str, Any], own: dict[str, Any], name: str, clone: Path, push_repo: str) -> Repo:
    def path(key: str) -> str:
        return f"repos.{name}.{key}" if key in own else key

    values = _overlay(defaults, own)
    handles = [handle(text, path("authorized_authors")) for text in values["authorized_authors"]]
    words = {key: values[key].casefold() for key in ("go_word", "ignore_word", "cleanup_word") if values.get(key)}
    if "go_word" not in words:
        raise Problem(f"repos.{name}.go_word is empty. Give it a word, or remove it to use the one at the top level.")
    for first, second in combinations(words, 2):
        if words[first].split() == words[second].split():
            raise Problem(f"{path(first)} and {path(second)} are both {words[first]!r}. Give each a word of its own.")
    for listed in values.get("copy_files", []):
        if listed.startswith(("/", "~")) or {"..", ".git"} & set(Path(listed).parts) or not Path(listed).parts:
            raise Problem(f'copy_files holds {listed!r}. Name a file inside the clone, from its top, such as ".env".')
    check_inputs(values.get("setup_inputs") or [])
    bots = [bot.removeprefix("@").lower() for bot in values.get("review_bots", [])]
    if wrong := [bot for bot in bots if not HANDLE.fullmatch(bot)]:
        raise Problem(f"review_bots holds {wrong[0]!r}, which is not a handle. Give one to a string.")
    labels = values.get("labels", {})
    starting = [entry["label"] for entry in values.get("start_on", []) if isinstance(entry, dict)]
    if (waiting := labels.get("waiting", "").casefold()) and waiting in map(
        str.casefold, [*starting, labels.get("approved", "")]
    ):
        raise Problem(f"labels.waiting is {waiting!r}, which also starts or approves work. Give it a label of its own.")
    pulls.check_prefix(values.get("branch_prefix", ""), path("branch_prefix"))
    if asked := values.get("pull_request", {}).get("reviewers"):
        where = f"repos.{name}." * ("reviewers" in own.get("pull_request", {})) + "pull_request.reviewers"
        values["pull_request"] = values["pull_request"] | {"reviewers": pulls.reviewers(asked, where)}
    if "run_on" in values:
        values["run_on"] = list(dict.fromkeys(machines.name(one, path("run_on")) for one in values["run_on"]))
    settings = msgspec.convert(values | {"authorized_authors": handles, "review_bots": bots}, Settings)
    return Repo(name=name, clone=clone, push_repo=push_repo, **msgspec.structs.asdict(settings))


def _chores(chores: list[Chore], repo: str) -> tuple[Chore, ...]:
    for index, chore in enumerate(chores):
        where = f"repos.{repo}.chores[{index}]"
        if not chore.title.strip() or chore.title in [one.title for one in chores[:index]]:
            raise Problem(f"{where}.title is blank, or another chore's. Give each chore a title of its own.")
        try:
            cron.parse(chore.cron)
        except Problem as problem:
            raise Problem(
                f'{where}.cron is {chore.cron!r}. {problem} For 9:00 on Mondays, write "0 9 * * 1".'
            ) from None
    return tuple(chores)


def check_inputs(patterns: list[str]) -> None:
    for listed in patterns:
        if listed.startswith(("/", "~", "!")) or ".." in Path(listed).parts or re.search(r"\{.*,.*\}|\0", listed):
            advice = 'Give files or globs from the repo\'s top, one to a string, such as "**/package.json".'
            raise Problem(f"setup_inputs holds {listed!r}. {advice}")
