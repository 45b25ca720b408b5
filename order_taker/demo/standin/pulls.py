"""What people do with branches and pull requests."""

import re

from .git import Files
from .issues import Issues
from .model import Issue, Pull, Push, Repo
from .wire import Refused, invalid
from .world import PERSON, Who, atomic

CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d+)\b", re.IGNORECASE)


def closed_by(pull: Pull, messages: str = "") -> list[Issue]:
    if pull.base != pull.repo.default_branch:
        return []
    numbers = dict.fromkeys(int(number) for number in CLOSES.findall(f"{pull.body or ''}\n{messages}"))
    return [issue for number in numbers if (issue := pull.repo.issues.get(number)) and not isinstance(issue, Pull)]


class Pulls(Issues):
    @atomic
    def push(self, repo: Repo, branch: str, files: Files, message: str = "Change files", *, by: str = PERSON) -> str:
        """Commit to a branch; a new one starts from the default branch. Returns the commit's id."""
        parent = repo.git.tip(branch) or repo.git.tip(repo.default_branch)
        repo.pushed_at = self.clock.now()
        sha = repo.git.commit(branch, parent, files, message, by, repo.pushed_at)
        repo.pushes.append(Push(self.next_id(), branch, parent or "0" * 40, sha, self.account(by), repo.pushed_at))
        for other in self.repos.values():
            self.sync(other)
        return sha

    @atomic
    def link_branch(self, issue: Issue, name: str, *, repo: Repo | None = None) -> None:
        """As `gh issue develop` does. A missing branch starts from the default branch."""
        repo = repo or issue.repo
        if repo.git.tip(name) is None:
            repo.git.run("update-ref", f"refs/heads/{name}", f"refs/heads/{repo.default_branch}")
        issue.linked_branches.append((repo, name))

    @atomic
    def open_pull(
        self,
        repo: Repo,
        head: str,
        title: str,
        body: str | None = None,
        *,
        base: str | None = None,
        fork: Repo | None = None,
        draft: bool = False,
        by: Who = PERSON,
    ) -> Pull:
        source, base = fork or repo, base or repo.default_branch
        head_sha, base_sha = source.git.tip(head), repo.git.tip(base)
        if not head_sha or not base_sha:
            raise invalid("PullRequest", "No such branch", "base" if head_sha else "head", "invalid")
        if any((pull.state, pull.source, pull.head, pull.base) == ("open", source, head, base) for pull in repo.pulls):
            raise invalid("PullRequest", f"A pull request already exists for {source.owner.login}:{head}.")
        if source is not repo:
            repo.git.run("fetch", "--quiet", str(source.path), head_sha)
        if not repo.git.run("rev-list", "-1", f"{base_sha}..{head_sha}"):
            raise invalid("PullRequest", f"No commits between {base} and {head}")
        repo.last_number += 1
        pull = Pull(
            **self._fresh(body, by),
            pull_id=self.next_id(),
            repo=repo,
            number=repo.last_number,
            title=title,
            source=source,
            head=head,
            base=base,
            head_sha=head_sha,
            base_sha=base_sha,
            draft=draft,
        )
        repo.git.run("update-ref", f"refs/pull/{pull.number}/head", head_sha)
        repo.issues[pull.number] = pull
        for issue in repo.issues.values():
            issue.linked_branches = [link for link in issue.linked_branches if link != (source, head)]
        return self._register(pull)

    @atomic
    def sync(self, repo: Repo) -> None:
        """Notice pushes made straight to the bare repository. Git runs only when a head has moved."""
        for pull in repo.pulls:
            if pull.state != "open":
                continue
            pull.base_sha = repo.git.tip(pull.base) or pull.base_sha
            tip = pull.source.git.tip(pull.head)
            if tip is None:
                self.close(pull, by=pull.user)
            elif tip != pull.head_sha:
                if pull.source is not repo:
                    repo.git.run("fetch", "--quiet", str(pull.source.path), tip)
                repo.git.run("update-ref", f"refs/pull/{pull.number}/head", tip)
                pull.head_sha = tip
                pull.updated_at = pull.source.pushed_at = self.clock.now()

    @atomic
    def diff(self, pull: Pull, *args: str) -> str:
        self.sync(pull.repo)
        return pull.repo.git.run("diff", f"{pull.base_sha}...{pull.head_sha}", *args)

    @atomic
    def merge(self, pull: Pull, *, by: Who = PERSON, squash: bool = False, delete_branch: bool = False) -> str:
        """Returns the new commit on the base branch."""
        repo = pull.repo
        self.sync(repo)
        tree = repo.git.merged_tree(pull.base_sha, pull.head_sha) if pull.state == "open" else None
        if tree is None:
            raise Refused(405, "Pull Request is not mergeable")
        parents = ["-p", pull.base_sha] if squash else ["-p", pull.base_sha, "-p", pull.head_sha]
        subject = f"{pull.title} (#{pull.number})" if squash else f"Merge pull request #{pull.number} from {pull.head}"
        sha = repo.git.run("commit-tree", *parents, tree, stdin=subject.encode()).strip()
        repo.git.run("update-ref", f"refs/heads/{pull.base}", sha, pull.base_sha)
        pull.merge_sha, pull.merged_by = sha, self._who(by)
        pull.merged_at = repo.pushed_at = self._event(pull, "merged", by).created_at
        messages = repo.git.run("log", "--format=%B", f"{pull.base_sha}..{pull.head_sha}")
        for issue in (pull, *closed_by(pull, messages)):
            issue.closer = pull if issue.state == "open" else issue.closer
            self.close(issue, by=by)
        if delete_branch:
            pull.source.git.run("update-ref", "-d", f"refs/heads/{pull.head}")
        return sha

    @atomic
    def pulls_for(self, issue: Issue) -> list[Pull]:
        """The pull requests whose body says that they close the issue."""
        return [pull for pull in issue.repo.pulls if issue in closed_by(pull)]
