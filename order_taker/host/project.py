"""What a repo says about itself in `.order_taker.json`, and the instruction files that agents are given."""

import json
from contextlib import suppress
from pathlib import Path

import msgspec

from order_taker.config import Repo
from order_taker.config.reading import check_inputs
from order_taker.config.settings import InstructionFile, ProjectFile
from order_taker.config.shape import conform
from order_taker.core.values import Instruction, Project
from order_taker.errors import Problem
from order_taker.host import api
from order_taker.host.git import Git, GitError
from order_taker.host.site import Site

NAME = ".order_taker.json"
MAX_BYTES = 100_000


def read_project(git: Git, commit: str) -> Project:
    """`commit` is the base branch's tip, as the origin just gave it. The workspace has no say."""
    if not commit or not git.succeeds("cat-file", "-e", f"{commit}:{NAME}"):
        return Project()
    try:
        given = json.loads(_read(git, commit, NAME))
        # Any other key is the user's alone to set, so it is passed over.
        if isinstance(given, dict):
            given = {key: value for key, value in given.items() if key in ProjectFile.__struct_fields__}
        file = msgspec.convert(conform(given, msgspec.inspect.type_info(ProjectFile)), ProjectFile)
        check_inputs(file.setup_inputs or [])
    except (ValueError, RecursionError, Problem) as error:
        raise Problem(f"{NAME} on the base branch cannot be used: {error}") from None
    listed, inputs = _normal(file.instructions or []), tuple(file.setup_inputs or ())
    return Project(commit, file.verify, file.setup, file.teardown, listed, inputs)


def briefing(site: Site, asked: api.ReadInstructions) -> dict[str, str]:
    project = asked.project
    with site.clone() as clone:
        # Being offline, or a mistake in the repo's file, must not stop a conversation.
        with suppress(GitError, Problem):
            if asked.base and site.settings.instructions is None:
                clone.require_no_stall()
                project = read_project(clone.git, clone.fetch(asked.base))
        return instructions(clone.git, site.settings, project, set(asked.stages))


def _normal(entries: list[str | InstructionFile]) -> tuple[Instruction, ...]:
    return tuple(Instruction(one) if isinstance(one, str) else Instruction(one.path, one.stage) for one in entries)


def instructions(git: Git, settings: Repo, project: Project, stages: set[str | None]) -> dict[str, str]:
    """The text of each file that is meant for one of these stages, where None stands for all of them."""
    if settings.instructions is None:
        return {one.path: _read(git, project.commit, one.path) for one in project.instructions if one.stage in stages}
    return {one.path: _read_own(settings, one.path) for one in _normal(settings.instructions) if one.stage in stages}


def _read(git: Git, commit: str, path: str) -> str:
    name = f"{commit}:{path.removeprefix('./')}"
    if not git.succeeds("cat-file", "-e", name):
        raise Problem(f"{NAME} names {path}, which the base branch does not have.")
    _refuse_large(path, int(git("cat-file", "-s", name)))
    return git.output("cat-file", "blob", name).decode("utf-8-sig", errors="replace")


def _read_own(settings: Repo, path: str) -> str:
    file = settings.clone / Path(path).expanduser()
    try:
        _refuse_large(path, file.stat().st_size)
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise Problem(f"Cannot read {path}, which `instructions` lists: {error.strerror}. Mend the config.") from None


def _refuse_large(path: str, size: int) -> None:
    if size > MAX_BYTES:
        raise Problem(f"{path} is over {MAX_BYTES:,} bytes, which is the limit. Shorten it.")
