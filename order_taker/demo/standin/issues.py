"""What people do on issues, and on the conversation of a pull request."""

from dataclasses import replace

from .model import Comment, Edit, Event, Inline, Issue, Item, Label, Pull, Reaction, Repo, thread_of
from .wire import invalid
from .world import PERSON, Who, World, atomic


class Issues(World):
    @atomic
    def open_issue(self, repo: Repo, title: str, body: str | None = None, *, by: Who = PERSON) -> Issue:
        repo.last_number += 1
        issue = Issue(**self._fresh(body, by), repo=repo, number=repo.last_number, title=title)
        repo.issues[issue.number] = issue
        return self._register(issue)

    @atomic
    def comment(self, issue: Issue, body: str | None, *, by: Who = PERSON) -> Comment:
        comment = Comment(**self._fresh(body, by), issue=issue)
        issue.comments.append(comment)
        issue.updated_at = comment.created_at
        return self._register(comment)

    @atomic
    def edit(self, item: Item, body: str | None, *, by: Who = PERSON) -> None:
        """Editing a comment leaves its issue's `updated_at` alone, the harder of the two reported behaviours."""
        item.body, item.updated_at = body, self.clock.now()
        item.edits.append(Edit(self._who(by), item.updated_at))

    @atomic
    def retitle(self, issue: Issue, title: str, *, by: Who = PERSON) -> None:
        self._event(issue, "renamed", by).rename = (issue.title, title)
        issue.title = title

    @atomic
    def delete(self, item: Issue | Comment | Inline) -> None:
        if isinstance(item, Issue):
            self.orphan(item)
            del item.repo.issues[item.number]
            item.repo.departed[item.number] = None
            self.items = {key: other for key, other in self.items.items() if thread_of(other) is not item}
            return
        del self.items[item.id]
        if isinstance(item, Comment):
            item.issue.comments.remove(item)
        else:
            item.review.pull.inline.remove(item)

    @atomic
    def close(self, issue: Issue, *, by: Who = PERSON, comment: str | None = None, reason: str = "completed") -> None:
        """With `comment`, this is the "Close with comment" button."""
        if comment is not None:
            self.comment(issue, comment, by=by)
        if issue.state == "open":
            issue.state, issue.closed_at = "closed", self._event(issue, "closed", by).created_at
            issue.state_reason = None if isinstance(issue, Pull) else reason

    @atomic
    def reopen(self, issue: Issue, *, by: Who = PERSON) -> None:
        if issue.state == "closed":
            issue.state, issue.state_reason, issue.closed_at, issue.closer = "open", "reopened", None, None
            self._event(issue, "reopened", by)

    @atomic
    def lock(self, issue: Issue, *, by: Who = PERSON) -> None:
        """Writers can still comment: see `Repo.can_push`."""
        issue.locked = True
        self._event(issue, "locked", by)

    @atomic
    def transfer(self, issue: Issue, to: Repo, *, by: Who = PERSON) -> Issue:
        """The issue and its comments keep their text and dates, under new ids."""
        to.last_number += 1
        moved = replace(issue, id=self.next_id(), repo=to, number=to.last_number, labels=[], events=[])
        moved.comments = [replace(comment, id=self.next_id(), issue=moved) for comment in issue.comments]
        self.delete(issue)
        to.issues[moved.number] = issue.repo.departed[issue.number] = moved
        self.items |= {item.id: item for item in (moved, *moved.comments)}
        self._event(moved, "transferred", by)
        return moved

    @atomic
    def add_sub_issue(self, parent: Issue, child: Issue) -> None:
        if child.parent is not None:
            message = "Issue may not contain duplicate sub-issues and Sub issue may only have one parent"
            raise invalid("Issue", message, "sub_issue_id")
        if child is parent or Pull in (type(parent), type(child)) or child.repo.owner is not parent.repo.owner:
            raise invalid("Issue", "Sub issue must be another issue of the same owner", "sub_issue_id")
        if len(parent.sub_issues) >= 100:
            raise invalid("Issue", "Parent cannot have more than 100 sub-issues", "sub_issue_id")
        child.parent = parent
        parent.sub_issues.append(child)

    @atomic
    def orphan(self, child: Issue) -> None:
        """Take a sub-issue from its parent."""
        if child.parent:
            child.parent.sub_issues.remove(child)
        child.parent = None

    @atomic
    def react(self, item: Item, content: str, *, by: Who = PERSON) -> Reaction:
        user = self._who(by) or self.ghost
        for reaction in item.reactions:
            if (reaction.user, reaction.content) == (user, content):
                return reaction
        item.reactions.append(Reaction(self.next_id(), user, content, self.clock.now()))
        return item.reactions[-1]

    @atomic
    def add_label(self, repo: Repo, name: str) -> Label:
        return repo.labels.setdefault(name.lower(), Label(self.next_id(), name))

    @atomic
    def label(self, issue: Issue, name: str, *, by: Who = PERSON) -> None:
        label = self.add_label(issue.repo, name)
        if label not in issue.labels:
            issue.labels.append(label)
            self._event(issue, "labeled", by).label = label

    @atomic
    def unlabel(self, issue: Issue, name: str, *, by: Who = PERSON) -> None:
        label = issue.repo.labels[name.lower()]
        issue.labels.remove(label)
        self._event(issue, "unlabeled", by).label = label

    @atomic
    def assign(self, issue: Issue, login: str, *, by: Who = PERSON) -> None:
        if (account := self.account(login)) not in issue.assignees:
            issue.assignees.append(account)
            self._event(issue, "assigned", by).assignee = account

    @atomic
    def unassign(self, issue: Issue, login: str, *, by: Who = PERSON) -> None:
        if (account := self.account(login)) in issue.assignees:
            issue.assignees.remove(account)
            self._event(issue, "unassigned", by).assignee = account

    def _event(self, issue: Issue, name: str, by: Who) -> Event:
        issue.updated_at = self.clock.now()
        issue.events.append(Event(self.next_id(), name, self._who(by), issue.updated_at))
        return issue.events[-1]
