"""Every config key, with its type, default and description."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct, field, structs

from order_taker.agents import CLIS
from order_taker.agents import Agent as Agent

Delivery = Literal["commit", "follow_up"]
OwnAccount = Literal["bot", "person"]
AGENTS = tuple(CLIS)
BRANCH_PREFIX = "order-taker/"
# The daemon's own machine, as `run_on` names it.
LOCAL = "local"


def about(description: str) -> Meta:
    return Meta(description=description)


Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=31_536_000)]
Dollars = Annotated[float, Meta(gt=0)]
Text = Annotated[str, Meta(min_length=1)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class AgentArgs(Section, frozen=True):
    claude: Annotated[list[str], about("Extra arguments for `claude`.")] = []
    codex: Annotated[list[str], about("Extra arguments for `codex exec`.")] = []


PROTECTED = [
    ".github/workflows/",
    ".github/actions/",
    ".gitea/workflows/",
    ".gitea/actions/",
    *(path for cli in CLIS.values() for path in cli.protected_paths),
    ".order_taker.json",
]


class Policy(Section, frozen=True):
    max_files: Annotated[Count, about("Work that touches more files is held for a person.")] = 100
    max_bytes: Annotated[Count, about("Work that adds more bytes is held for a person.")] = 1_048_576
    protected_paths: Annotated[list[Text], about("Work that touches one of these is held for a person.")] = field(
        default_factory=PROTECTED.copy
    )
    allow_secrets_in: Annotated[list[Text], about("Paths, such as fixtures, that may hold secret-shaped text.")] = []


class InstructionFile(Section, frozen=True):
    path: Annotated[Text, about("The file, from the top of the repo.")]
    stage: Annotated[Literal["plan", "work", "review"] | None, about("The one stage that it is for.")] = None


class LabelStart(Section, frozen=True):
    label: Annotated[Text, about("A label that starts a thread.")]


class OnlyIf(Section, frozen=True):
    labels: Annotated[list[Text], about("It has all of these labels.")] = []
    authors: Annotated[list[Text], about("One of these people opened it.")] = []
    base_branch: Annotated[Text | list[Text] | None, about("It is a pull request into one of these branches.")] = None
    draft: Annotated[bool | None, about("It is a pull request that is, or is not, a draft.")] = None


class Labels(Section, frozen=True):
    waiting: Annotated[str, about("A label that is on while it is a person's turn.")] = ""
    approved: Annotated[str, about("A label that is a go, and that marks approved work.")] = ""


class PullSettings(Section, frozen=True):
    draft: Annotated[bool, about("Open pull requests as drafts.")] = False
    reviewers: Annotated[list[Text], about("Who is asked to review a new one: logins, and `org/team`.")] = []


class StageSettings(Section, frozen=True):
    agent: Annotated[Agent | None, about("The agent for this stage, unless the thread's session has one.")] = None
    model: Annotated[str, about("The model for this stage.")] = ""
    args: Annotated[list[str], about("Extra arguments for this stage's agent.")] = []
    max_concurrent: Annotated[Count | None, about("How many runs of this stage may go at once.")] = None


class Stages(Section, frozen=True):
    triage: Annotated[StageSettings, about("Settings for triage runs.")] = field(default_factory=StageSettings)
    plan: Annotated[StageSettings, about("Settings for planning runs.")] = field(default_factory=StageSettings)
    work: Annotated[StageSettings, about("Settings for working runs.")] = field(default_factory=StageSettings)
    review: Annotated[StageSettings, about("Settings for reviewers.")] = field(default_factory=StageSettings)

    def of(self, stage: str) -> StageSettings:
        found: StageSettings = getattr(self, stage)
        return found


Start = Literal["opened", "assigned", "mention", "pull_request"] | LabelStart


class ProjectFile(Section, frozen=True, kw_only=True):
    """What a repo's own `.order_taker.json` may set."""

    verify: Annotated[str | None, about("A shell command that work must pass before it is pushed.")] = None
    setup: Annotated[str | None, about("A shell command that runs in each new workspace.")] = None
    setup_inputs: Annotated[
        list[Text] | None, about("The files or globs that decide what `setup` does, so that `verify` can keep it.")
    ] = None
    teardown: Annotated[str | None, about("A shell command that runs before a workspace is removed.")] = None
    instructions: Annotated[list[Text | InstructionFile] | None, about("Files that are given to the agent.")] = None


class Settings(ProjectFile, frozen=True, kw_only=True):
    """What may stand in a repo's entry, or at the top level as the default for every repo."""

    authorized_authors: Annotated[list[Text], about("The handles that may steer an agent.")] = []
    go_word: Annotated[str, about("The word that starts work.")] = ""
    ignore_word: Annotated[str, about("Activity that holds this word is left alone. Off when absent.")] = ""
    cleanup_word: Annotated[str, about("The word that ends a thread. Off when absent.")] = ""
    default_agent: Annotated[Agent, about("The agent for a thread that names none.")] = "claude"
    agent_args: Annotated[AgentArgs, about("Extra arguments for each agent.")] = field(default_factory=AgentArgs)
    base_branch: Annotated[str, about("The branch that work starts from. The repo's default when absent.")] = ""
    branch_prefix: Annotated[str, about("What stands before `issue-N` in a new branch's name.")] = BRANCH_PREFIX
    pull_request: Annotated[PullSettings, about("How pull requests are opened.")] = field(default_factory=PullSettings)
    plan_access: Annotated[Literal["read_only", "full"], about("What an agent may do while planning.")] = "read_only"
    plan_in: Annotated[
        Literal["auto", "clone", "base"], about("Whether planning reads your clone, or a checkout from the origin.")
    ] = "auto"
    resume_access: Annotated[Literal["ask", "full"], about("With `full`, the agent in `resume` never asks.")] = "ask"
    history: Annotated[
        Literal["authorized", "everyone"], about("Whose comments are given from a new thread's past, and from links.")
    ] = "authorized"
    run_timeout_seconds: Annotated[Seconds, about("How long one agent run may take, not counting sleep.")] = 3600
    stall_timeout_seconds: Annotated[Seconds, about("How long an agent may be silent with no tool running.")] = 300
    max_runs_per_hour: Annotated[Count, about("Agent runs for one thread in an hour.")] = 30
    policy: Annotated[Policy, about("What may be published without a person's word.")] = field(default_factory=Policy)
    verify_timeout_seconds: Annotated[Seconds, about("How long `verify` may take.")] = 1800
    max_strikes: Annotated[Count, about("Failed gates after which a thread stops and asks.")] = 2
    publish: Annotated[Literal["auto", "manual"], about("With `manual`, work waits for `/publish`.")] = "auto"
    delivery: Annotated[Delivery, about("How work reaches another author's pull request.")] = "commit"
    sandbox: Annotated[bool, about("Run agents, `verify` and hooks inside `srt`.")] = False
    sandbox_allow: Annotated[list[Text], about("Domains that the sandbox may reach, and paths that it may read.")] = []
    copy_files: Annotated[list[Text], about("Files that are copied from the clone into each new workspace.")] = []
    copy_agent_files: Annotated[
        bool, about("Outside the sandbox, copy the agents' untracked instruction and settings files too.")
    ] = True
    hook_timeout_seconds: Annotated[Seconds, about("How long `setup` or `teardown` may take.")] = 900
    fix_checks: Annotated[bool, about("Have the agent fix a red check on a pull request that we opened.")] = True
    fix_conflicts: Annotated[bool, about("Do `/sync` when the pull request conflicts with its base.")] = False
    start_on: Annotated[list[Start], about("What starts a thread.")] = field(default_factory=lambda: ["opened"])
    only_if: Annotated[OnlyIf, about("What must all hold for a thread to start.")] = field(default_factory=OnlyIf)
    labels: Annotated[Labels, about("The labels that show a thread's state.")] = field(default_factory=Labels)
    approval_phrases: Annotated[list[Text], about("Whole comments that approve a waiting plan.")] = []
    pr_prefix: Annotated[str, about("On a pull request, only comments that begin with this reach the agent.")] = ""
    answer: Annotated[
        Literal["all", "addressed"], about("With `addressed`, only what is meant for the agent starts a run.")
    ] = "all"
    review_pushes: Annotated[bool, about("Review a reviewed pull request again when a person pushes to it.")] = False
    review_bots: Annotated[list[Text], about("Bot accounts whose reviews count as untrusted feedback.")] = []
    review: Annotated[Literal["off", "single", "deep"], about("Who checks work before it is pushed.")] = "off"
    stages: Annotated[Stages, about("The agent, model and pool of each stage.")] = field(default_factory=Stages)
    specs_dir: Annotated[Text, about("Where a linked branch adds its spec.")] = "docs/specs/"
    max_cost_per_thread: Annotated[
        Dollars | None, about("US dollars after which a thread, or a whole epic, waits.")
    ] = None
    run_on: Annotated[
        list[Text], Meta(min_length=1), about("The machines that take new threads: workers' names, and `local`.")
    ] = field(default_factory=lambda: [LOCAL])


class Chore(Section, frozen=True, kw_only=True):
    title: Annotated[str, Meta(min_length=1, max_length=256), about("The title of the issue that is opened.")]
    body: Annotated[str, Meta(max_length=60_000), about("Its text, in which the go word and commands count.")] = ""
    cron: Annotated[Text, about("When, as in a crontab, in the machine's zone.")]


class RepoEntry(Settings, frozen=True, kw_only=True):
    path: Annotated[Text, about("Your clone of the repo.")]
    push_repo: Annotated[str, about("The fork that branches are pushed to, as `owner/name`.")] = ""
    chores: Annotated[list[Chore], about("Issues that are opened by the clock.")] = []


class ForgeKind(Struct, frozen=True):
    """What the rules know of a forge. They go by what it can do, and use its title only in words."""

    title: str
    # Its section of the config, and the key there that holds its address.
    key: str
    address_key: str
    token_variable: str
    # What its settings call a token's right to push.
    push_access: str
    has_boards: bool = True
    has_sub_issues: bool = True
    resolves_threads: bool = True


class GitHub(Section, frozen=True):
    kind: ClassVar = ForgeKind("GitHub", "github", "api_url", "GH_TOKEN", "write access to Contents")

    api_url: Annotated[str, about("The API's address. When absent: `GITHUB_API_URL`, then GitHub's own.")] = ""
    token_file: Annotated[str, about("A file that holds the token. It wins over the environment and `gh`.")] = ""
    app_id: Annotated[Count | None, about("Sign in as this GitHub App, in place of a token.")] = None
    private_key_file: Annotated[str, about("The GitHub App's private key.")] = ""


class Gitea(Section, frozen=True):
    kind: ClassVar = ForgeKind(
        "Gitea",
        "gitea",
        "url",
        "GITEA_TOKEN",
        "write:repository, and its account write access",
        has_boards=False,
        has_sub_issues=False,
        resolves_threads=False,
    )

    url: Annotated[Text, about("The address of the server's home page, with its path if it has one.")]
    token_file: Annotated[str, about("A file that holds the token. It wins over `GITEA_TOKEN`.")] = ""


ForgeSettings = GitHub | Gitea


class Statuses(Section, frozen=True):
    ready: Annotated[Text, about("The column that a person moves a card to, to have it built.")] = field(
        default="Ready", name="Ready"
    )
    running: Annotated[Text, about("The column for what a run has.")] = field(default="Running", name="Running")
    blocked: Annotated[Text, about("The column for what waits for a person.")] = field(
        default="Blocked", name="Blocked"
    )
    review: Annotated[str, about("A column for what has an open pull request. Done holds that when absent.")] = field(
        default="", name="Review"
    )
    done: Annotated[Text, about("The column for what has a pull request.")] = field(default="Done", name="Done")
    failed: Annotated[Text, about("The column for what ended without one.")] = field(default="Failed", name="Failed")


class Board(Section, frozen=True):
    owner: Annotated[Text, about("The user or organization that owns the board.")]
    number: Annotated[Count, about("The number in the board's address.")]
    statuses: Annotated[Statuses, about("Your names for the columns.")] = field(default_factory=Statuses)


Port = Annotated[int, Meta(ge=1, le=65535)]


class Webhook(Section, frozen=True, kw_only=True):
    host: Annotated[Text, about("The address to listen on.")] = "127.0.0.1"
    port: Annotated[Port, about("The port to listen on.")] = 8787
    secret_file: Annotated[Text, about("A file that holds the webhook's secret.")]


class Console(Section, frozen=True):
    host: Annotated[Text, about("The address that `console` listens on.")] = "127.0.0.1"
    port: Annotated[Port, about("The port that `console` listens on.")] = 8788
    public_host: Annotated[str, about("The host name that your phone reaches it by.")] = ""


class Temporal(Section, frozen=True, kw_only=True):
    address: Annotated[Text, about("The Temporal server, as `host:port`.")]
    key_file: Annotated[Text, about("A file of mode 0600 that holds the key which the daemon and its workers share.")]
    namespace: Annotated[Text, about("The Temporal namespace.")] = "default"
    tls: Annotated[bool, about("Connect with TLS. Any of the keys below switches it on.")] = False
    tls_ca_file: Annotated[str, about("The certificates that the server's is checked against.")] = ""
    tls_cert_file: Annotated[str, about("This machine's certificate, for mutual TLS.")] = ""
    tls_key_file: Annotated[str, about("That certificate's private key.")] = ""
    tls_server_name: Annotated[str, about("The name in the server's certificate, if the address has another.")] = ""
    api_key_file: Annotated[str, about("A file that holds an API key, as for Temporal Cloud.")] = ""


class ConfigFile(Settings, frozen=True, kw_only=True):
    """The order_taker config file."""

    authorized_authors: Annotated[list[Text], Meta(min_length=1), about("The handles that may steer an agent.")]
    go_word: Annotated[Text, about("The word that starts work.")]
    repos: Annotated[dict[str, RepoEntry], Meta(min_length=1), about("The repos to watch, by `owner/name`.")]
    github: Annotated[GitHub, about("How to reach GitHub.")] = field(default_factory=GitHub)
    gitea: Annotated[Gitea | None, about("How to reach Gitea, which is then used in place of GitHub.")] = None
    own_account: Annotated[
        OwnAccount | None,
        about("With `bot`, the account that replies is never heard. When absent: `bot` for an App or after Ruby."),
    ] = None
    env_file: Annotated[str, about("A file of `NAME=value` lines, of mode 0600, that gives a service its secrets.")] = (
        ""
    )
    poll_interval_seconds: Annotated[
        Seconds, about("How often a quiet repo is polled without the hint. Above 5, the hint slows too.")
    ] = 5
    max_concurrent_runs: Annotated[
        Count, about("How many agents may run at once, and how many of a repo's commands.")
    ] = 2
    max_cost_per_day: Annotated[Dollars | None, about("US dollars in a day after which every thread waits.")] = None
    notify: Annotated[str, about("A shell command that gets a JSON event on stdin when you are needed.")] = ""
    keep_runs_days: Annotated[Count, about("How long run directories are kept.")] = 30
    board: Annotated[Board | None, about("A GitHub Project that is the queue.")] = None
    webhook: Annotated[Webhook | None, about("Listen for the forge's deliveries, to poll sooner.")] = None
    console: Annotated[Console, about("Where the web console listens.")] = field(default_factory=Console)
    temporal: Annotated[Temporal | None, about("How the daemon and its workers reach each other.")] = None

    @property
    def forge(self) -> ForgeSettings:
        return self.gitea or self.github


class Repo(Settings, frozen=True, kw_only=True):
    """A repo's settings, with the top level's defaults filled in."""

    name: str
    clone: Path
    push_repo: str = ""
    chores: tuple[Chore, ...] = ()
    forge: ForgeKind = GitHub.kind

    @property
    def agents(self) -> set[Agent]:
        """Those that runs get unless someone names the other."""
        return {self.default_agent, *(stage.agent for stage in structs.astuple(self.stages) if stage.agent)}


class Config(Struct, frozen=True):
    file: ConfigFile
    repos: dict[str, Repo]
