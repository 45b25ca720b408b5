"""The host that is this machine."""

import os
import shutil
from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from order_taker.config import AGENTS, Config, Repo
from order_taker.core.values import Key
from order_taker.errors import Problem
from order_taker.host import (
    agent_files,
    api,
    candidates,
    clone,
    commands,
    logins,
    opening,
    output,
    planning,
    project,
    reading,
    reviews,
    runs,
    templates,
    turns,
    waits,
)
from order_taker.host.api import Reply, Request
from order_taker.host.checkout.tasks import HandOver
from order_taker.host.copying import ignoring_copies
from order_taker.host.git import GitError, Origin
from order_taker.host.redaction import Redactor
from order_taker.host.rundir import RunDir
from order_taker.host.sandbox import SandboxedSite, private_paths
from order_taker.host.site import Site, clone_problem
from order_taker.host.terminal import find_session, open_session
from order_taker.paths import Paths
from order_taker.system import key_files, locks
from order_taker.system.environment import without_tokens

FAILURES = {clone.NoBase: api.NoBase, clone.PushInDoubt: api.PushInDoubt, clone.CommitLost: api.CommitLost}


class LocalHost:
    def __init__(
        self,
        paths: Paths,
        environ: Mapping[str, str],
        config: Callable[[], Config],
        token: Callable[[], str],
        secrets: Callable[[], list[str]],
    ) -> None:
        self._paths, self._environ, self._config, self._token, self._secrets = paths, environ, config, token, secrets
        self._redactor = Redactor(config, secrets)
        self._locks: dict[Key, int] = {}
        self._asking: dict[waits.Asking, Key] = {}

    def ask(self, request: Request[Reply]) -> Reply:
        try:
            scope = getattr(request, "scope", None)
            reply: Reply = self._for_scope(scope, request) if scope else self._for_machine(request)
        except waits.Cancelled:
            raise api.Cancelled from None
        except (GitError, Problem) as error:
            kind = next((theirs for ours, theirs in FAILURES.items() if isinstance(error, ours)), api.Failed)
            raise kind(self._redactor(str(error))) from None
        return reply

    def _for_scope(self, scope: api.Scope, request: Request[Any]) -> Any:
        asking = waits.Asking()
        # What a run has done is collected, whatever is called off.
        if not isinstance(request, api.CollectRun):
            self._asking[asking] = scope.key
        token = waits.ASKING.set(asking)
        try:
            return self._for_thread(self._site(scope), request)
        finally:
            waits.ASKING.reset(token)
            self._asking.pop(asking, None)

    def _cancel(self, key: Key) -> None:
        for asking, whose in self._asking.copy().items():
            asking.cancelled |= whose == key

    def _for_machine(self, request: Request[Any]) -> Any:
        paths = self._paths
        match request:
            case api.Redact(text):
                return self._redactor(text)
            case api.CheckClone(repo):
                path = self._settings(repo).clone
                return clone_problem(path) or waits.recent_stall(path)
            case api.ReadLogin(agent):
                return logins.state(agent, self._env())
            case api.ListAgents():
                return tuple(agent for agent in AGENTS if shutil.which(agent, path=self._environ.get("PATH")))
            case api.PruneRuns(before, keep):
                planning.prune(paths.planning, before)
                return runs.prune(paths, before, {RunDir.of(paths, *one).path for one in keep})
            case api.Lock():
                return self._lock(request)
            case api.Unlock(key):
                return self._unlock(key)
            case api.Cancel(key):
                return self._cancel(key)
            case api.IsLaunched(key, run):
                return runs.was_launched(RunDir.of(paths, key, run))
            case api.IsAlive(key, run):
                return runs.is_alive(RunDir.of(paths, key, run))
            case api.StopRun(key, run):
                return runs.interrupt(RunDir.of(paths, key, run))
            case api.ListLiveRuns():
                return runs.live(paths)
            case api.ListRuns(key):
                return output.runs_of(paths, key)
            case api.DescribeRun(key, run):
                return output.describe(RunDir.of(paths, key, run))
            case api.ReadOutput(key, run, offset):
                return output.read(RunDir.of(paths, key, run), offset, self._redactor)
            case api.ReadDiff():
                return candidates.diff(self._settings(request.repo), self._env(), request, self._redactor)
        raise NotImplementedError(request)

    def _for_thread(self, site: Site, request: Request[Any]) -> Any:
        redactor, lock = self._redactor, self._locks.get(site.key)
        match request:
            case api.LaunchTurn():
                return turns.launch(site, request, self._secrets(), lock)
            case api.SteerTurn():
                return turns.steer(site, request, self._secrets())
            case api.LaunchCommand():
                return commands.launch(site, request, lock)
            case api.SetUpAhead():
                return commands.set_up_ahead(site, request)
            case api.CollectRun():
                return redactor.everything_in(turns.collect(site, request))
            case api.ChooseReading():
                chosen = reading.choose(site, request)
                return replace(chosen, offline=redactor(chosen.offline))
            case api.ReadBackground():
                return opening.background(site, request, redactor)
            case api.ReadInstructions():
                return project.briefing(site, request)
            case api.ReadTemplates():
                return templates.read(site, request)
            case api.ListAdded(branch=branch, base=base):
                with site.clone() as locked:
                    return locked.added_by(branch, base)
            case api.OpenWorkspace():
                opened, taken = opening.open_workspace(site, request)
                return [opened, redactor.everything_in(taken)]
            case api.TryPush():
                return opening.try_push(site, request)
            case api.TakeInventory(holder=holder):
                return redactor.everything_in(site.hand_over(HandOver(holder)))
            case api.MakeCandidate():
                return redactor.everything_in(candidates.make(site, request))
            case api.Undo():
                return redactor.everything_in(candidates.undo(site, request))
            case api.Continues(branch=branch, old=old):
                return opening.continues(site, branch, old)
            case api.CleanUp():
                return opening.clean_up(site, request)
            case api.Inspect():
                return candidates.inspect(
                    site, request, [*self._secrets(), *key_files.secrets(self._config())], redactor
                )
            case api.OpenReview():
                return reviews.open_review(site, request)
            case api.ReadReviewMaterial(standards=standards):
                return reviews.material(site, standards)
            case api.Push(candidate=candidate):
                return candidates.push(site, candidate)
            case api.HasPushed(head=head):
                with site.clone() as locked:
                    return locked.own.has_pushed(head, site.workspace.branch)
            case api.ReadTip(branch=branch):
                repo, is_own = site.unlocked_clone(), site.known and site.known.branch == branch
                return (repo.own if is_own else repo).remote_branches(branch).get(branch, "")
            case api.FindSession():
                return find_session(site, request)
            case api.OpenSession() if lock is not None:
                return open_session(site, request, lock)
        raise NotImplementedError(request)

    def _env(self) -> dict[str, str]:
        return without_tokens(self._environ, self._secrets())

    def _settings(self, repo: str) -> Repo:
        if not (settings := self._config().repos.get(repo)):
            raise Problem(f"{repo} is no longer watched. Add it to the config again.")
        return settings

    def _site(self, scope: api.Scope) -> Site:
        config, own = self._config(), self._settings(scope.repo)
        settings = scope.terms.over(own) if scope.terms else own
        copied = agent_files.copied(self._paths.agent_files(scope.key.slug))
        env = ignoring_copies(settings, copied, self._env(), self._paths.excludes(scope.key.slug))
        place = (
            scope.key,
            settings,
            self._paths,
            env,
            Origin(scope.server, scope.full_name, self._token),
            scope.workspace,
            scope.machine,
        )
        if settings.sandbox or (scope.workspace and scope.workspace.sandboxed):
            return SandboxedSite(*place, hidden=private_paths(config))
        return Site(*place)

    def _lock(self, request: api.Lock) -> bool:
        key = request.key
        if (
            key not in self._locks
            and (held := locks.acquire(locks.thread_lock(self._paths, key), request.wait)) is not None
        ):
            self._locks[key] = held
        return key in self._locks or any(runs.was_launched(RunDir.of(self._paths, key, run)) for run in request.runs)

    def _unlock(self, key: Key) -> None:
        if (held := self._locks.pop(key, None)) is not None:
            os.close(held)
