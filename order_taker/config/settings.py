"""Every config key, with its type, default and description."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Agent = Literal["claude", "codex"]
AGENTS: tuple[Agent, ...] = ("claude", "codex")


def about(description: str) -> Meta:
    return Meta(description=description)


Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=31_536_000)]
Text = Annotated[str, Meta(min_length=1)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class AgentArgs(Section, frozen=True):
    claude: Annotated[list[str], about("Extra arguments for `claude`.")] = []
    codex: Annotated[list[str], about("Extra arguments for `codex exec`.")] = []


class Settings(Section, frozen=True, kw_only=True):
    """What may stand in a repo's entry, or at the top level as the default for every repo."""

    authorized_authors: Annotated[list[Text], about("The GitHub handles that may steer an agent.")] = []
    go_word: Annotated[str, about("The word that starts work.")] = ""
    ignore_word: Annotated[str, about("Activity that holds this word is left alone. Off when absent.")] = ""
    cleanup_word: Annotated[str, about("The word that ends a thread. Off when absent.")] = ""
    default_agent: Annotated[Agent, about("The agent for a thread that names none.")] = "claude"
    agent_args: Annotated[AgentArgs, about("Extra arguments for each agent.")] = field(default_factory=AgentArgs)
    base_branch: Annotated[str, about("The branch that work starts from. GitHub's default when absent.")] = ""
    plan_access: Annotated[Literal["read_only", "full"], about("What an agent may do while planning.")] = "read_only"
    history: Annotated[
        Literal["authorized", "everyone"], about("Whose earlier comments a newly enrolled thread is given.")
    ] = "authorized"
    run_timeout_seconds: Annotated[Seconds, about("How long one agent run may take, not counting sleep.")] = 3600
    stall_timeout_seconds: Annotated[Seconds, about("How long an agent may be silent with no tool running.")] = 300
    max_runs_per_hour: Annotated[Count, about("Agent runs for one thread in an hour.")] = 30


class RepoEntry(Settings, frozen=True, kw_only=True):
    path: Annotated[Text, about("Your clone of the repo.")]


class GitHub(Section, frozen=True):
    api_url: Annotated[str, about("The API's address. When absent: `GITHUB_API_URL`, then GitHub's own.")] = ""
    token_file: Annotated[str, about("A file that holds the token. It wins over the environment and `gh`.")] = ""
    app_id: Annotated[Count | None, about("Sign in as this GitHub App, in place of a token.")] = None
    private_key_file: Annotated[str, about("The GitHub App's private key.")] = ""


class ConfigFile(Settings, frozen=True, kw_only=True):
    """The order_taker config file."""

    authorized_authors: Annotated[list[Text], Meta(min_length=1), about("The GitHub handles that may steer an agent.")]
    go_word: Annotated[Text, about("The word that starts work.")]
    repos: Annotated[dict[str, RepoEntry], Meta(min_length=1), about("The repos to watch, by `owner/name`.")]
    github: Annotated[GitHub, about("How to reach GitHub.")] = field(default_factory=GitHub)
    poll_interval_seconds: Annotated[Seconds, about("How often a quiet repo is polled.")] = 5
    max_concurrent_runs: Annotated[Count, about("How many agents may run at once.")] = 2
    keep_runs_days: Annotated[Count, about("How long run directories are kept.")] = 30


class Repo(Settings, frozen=True, kw_only=True):
    """A repo's settings, with the top level's defaults filled in."""

    name: str
    clone: Path


class Config(Struct, frozen=True):
    file: ConfigFile
    repos: dict[str, Repo]
