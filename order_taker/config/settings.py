"""Every config key, with its type, default and description."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Agent = Literal["claude", "codex"]
Delivery = Literal["commit", "follow_up"]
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


PROTECTED = [".github/workflows/", ".github/actions/", ".claude/", ".codex/", ".order_taker.json"]


class Policy(Section, frozen=True):
    max_files: Annotated[Count, about("Work that touches more files is held for a person.")] = 100
    max_bytes: Annotated[Count, about("Work that adds more bytes is held for a person.")] = 1_048_576
    protected_paths: Annotated[list[Text], about("Work that touches one of these is held for a person.")] = field(
        default_factory=PROTECTED.copy
    )
    allow_secrets_in: Annotated[list[Text], about("Paths, such as fixtures, that may hold secret-shaped text.")] = []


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
    policy: Annotated[Policy, about("What may be published without a person's word.")] = field(default_factory=Policy)
    verify: Annotated[str | None, about("A shell command that work must pass before it is pushed.")] = None
    verify_timeout_seconds: Annotated[Seconds, about("How long `verify` may take.")] = 1800
    max_strikes: Annotated[Count, about("Failed gates after which a thread stops and asks.")] = 2
    publish: Annotated[Literal["auto", "manual"], about("With `manual`, work waits for `/publish`.")] = "auto"
    delivery: Annotated[Delivery, about("How work reaches another author's pull request.")] = "commit"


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
