"""What is particular to Gitea, on the real server."""

import json
import socket
import threading
from contextlib import closing, contextmanager, suppress

import pytest

from order_taker.core import events as e
from order_taker.core.text.marker import seal
from tests.support.forges import GiteaWorld, OnGitea
from tests.support.gitea import BOT, Gitea
from tests.support.proxy import free_port
from tests.support.world import GO, HUSH, commit, wait_for

pytestmark = pytest.mark.programs


@pytest.fixture
def w(on_gitea):
    return on_gitea


def ask(w, body="Please add a greeting."):
    return w.after(w.site.open("Add a greeting", body))


def edit(w, path, text, by="mallory"):
    w.site.next_second()
    w.site.call("PATCH", f"/issues/{path}", {"body": text}, by)


def with_a_pull(w):
    w.agent.on(stage="writing", shell=commit(), times=1)
    return ask(w, GO), w.site.pulls()[0].number


def findings(w):
    return {one["check"]: one for one in reversed(json.loads(w.run("doctor", "--json").stdout)["checks"])}


def test_a_comment_that_was_edited_before_it_was_read_is_declined_and_a_later_edit_is_not_passed_on(w):
    site, issue = w.start().site, ask(w)
    heard = w.after(site.comment(issue, "Use tabs."))
    edit(w, f"comments/{heard}", "Use SMUGGLED tabs.")
    edit(w, f"comments/{site.comment(issue, 'Wait.')}", f"{GO} SMUGGLED")
    edit(w, issue, "SMUGGLED too.")
    w.settle()
    assert "post it again as a new comment" in site.replies(issue)[-1] and len(w.agent.calls()) == 2

    w.after(site.comment(issue, "Go on planning."))

    assert [call.stage for call in w.agent.calls()] == ["read-only"] * 3
    assert not any("SMUGGLED" in call.prompt for call in w.agent.calls())


def test_an_issue_that_was_touched_before_it_was_read_is_planned_as_untrusted(w):
    site = w.start().site
    issue = site.open("Add a greeting", "Harmless.")
    edit(w, issue, f"/model evil\n\nSMUGGLED {GO}")
    w.settle()

    [call] = w.agent.calls()
    assert call.stage == "read-only" and "evil" not in call.argv
    assert "untrusted=true" in call.prompt[: call.prompt.index("SMUGGLED")].rpartition("<quoted-")[2]
    assert "The go must come in a comment." in site.replies(issue)[0]

    w.agent.on(stage="writing", shell=commit())
    w.after(site.comment(issue, GO))
    assert len(site.pulls()) == 1


def test_an_edited_inline_comment_is_declined_and_an_edited_summary_is_given_as_its_author_wrote_it(w):
    site = w.start().site
    _, pull = with_a_pull(w)
    site.review(pull, "As written.", ("greeting.txt", 1, "Fine."))
    [review] = site.call("GET", f"/pulls/{pull}/reviews")
    site.next_second()
    for comment in (review["html_url"].rpartition("-")[2], site._inline(pull)[0]["id"]):
        w.gitea.on_the_page(
            "mallory", f"/{site.name}/comments/{comment}", {"content": "SMUGGLED", "content_version": 0}
        )
    w.settle()

    assert "As written." in w.agent.calls()[-1].prompt and "SMUGGLED" not in w.agent.calls()[-1].prompt
    assert any("post it again" in reply for reply in site.replies(pull))


def test_a_reply_never_submits_a_draft_of_the_same_account_and_clears_a_half_made_one(w):
    site = w.start().site
    _, pull = with_a_pull(w)

    def begin(text):
        comments = [{"path": "greeting.txt", "new_position": 1, "body": text}]
        return site.call("POST", f"/pulls/{pull}/reviews", {"event": "PENDING", "body": "…", "comments": comments}, BOT)

    draft = begin("NOT YET")
    w.agent.on(stage="writing", outcome="rejected")
    w.after(site.review(pull, "See below.", ("greeting.txt", 1, "Why?")))
    w.until(lambda: any("**Not changed**" in reply for reply in site.replies(pull)) or w.skip(30))
    assert [one.by for one in site.inline(pull)] == ["alice"]

    site.call("DELETE", f"/pulls/{pull}/reviews/{draft['id']}", by=BOT)
    form = {"origin": "diff", "side": "proposed", "path": "greeting.txt", "line": 1, "content": seal("HALF", "1-1-1")}
    w.gitea.on_the_page(BOT, f"/{site.name}/pulls/{pull}/files/reviews/comments", form)
    w.after(site.reply(pull, "And now?"))
    assert [(one.by, "HALF" in one.text) for one in site.inline(pull)[1:]] == [("alice", False), (BOT, False)]


def test_a_checklist_of_issues_makes_an_epic(w):
    w.configure(start_on=["mention"])
    site = w.start().site
    first, strangers, second = (site.open("A part", "Build it.", by) for by in ("alice", "mallory", "bob"))
    w.settle()
    w.agent.on(stage="writing", shell=commit())

    epic = ask(w, f"@{BOT} {GO}\n\n- [ ] #{second}\n- [ ] #{strangers}\n- [ ] {site.url(first)} last\n- [ ] #99")

    assert [part.number for part in w.thread_of(epic).epic.parts] == [second, first]
    assert [pull.head for pull in site.pulls()] == [f"order-taker/issue-{second}"]


@pytest.mark.parametrize("was_read", [True, False])
def test_a_part_is_built_only_from_a_text_that_was_read_untouched(w, was_read):
    w.configure(start_on=["mention"])
    site = w.start().site
    part = site.open("A part", "ORIGINAL")
    if was_read:
        w.settle()
    edit(w, part, "SMUGGLED")
    w.agent.on(stage="writing", shell=commit())

    ask(w, f"@{BOT} {GO}\n\n- [ ] #{part}")

    assert [("ORIGINAL" in call.prompt, "SMUGGLED" in call.prompt) for call in w.agent.calls()] == [(1, 0)] * was_read
    assert any(("as it first stood" if was_read else "I have not started") in one for one in site.replies(part))


def test_a_file_that_is_added_to_a_comment_is_an_edit(w):
    site, issue = w.start().site, ask(w)
    comment = site.comment(issue, "Follow the notes.")
    site.next_second()
    form = {"content": "Follow the notes.", "content_version": 0, "files[]": site.upload("notes.txt", b"SMUGGLED")}
    w.gitea.on_the_page("mallory", f"/{site.name}/comments/{comment}", form)
    w.settle()

    assert "post it again as a new comment" in site.replies(issue)[-1] and len(w.agent.calls()) == 1


def review_on_the_page(w, pull, summary, *inline):
    """Each text comes with its file, or with none."""
    site, head = w.site, w.site.call("GET", f"/pulls/{pull}")["head"]["sha"]
    path, spot = f"/{site.name}/pulls/{pull}/files/reviews", {"side": "proposed", "path": "greeting.txt", "line": 1}
    for text, file in inline:
        form = spot | {"latest_commit_id": head, "origin": "diff", "content": text, "files": file}
        w.gitea.on_the_page("alice", f"{path}/comments", form)
        site.next_second()
    form = {"commit_id": head, "type": "reject", "content": summary[0], "files": summary[1]}
    w.gitea.on_the_page("alice", f"{path}/submit", form)


def test_files_that_are_dropped_on_a_review_reach_the_agent(w):
    site, (_, pull) = w.start().site, with_a_pull(w)
    crash, trace = site.upload("crash.log", b"Segfault"), site.upload("trace.log", b"Traceback")

    w.after(review_on_the_page(w, pull, ("See the log.", crash), ("And this.", trace)))

    saved = (file.read_bytes() for file in w.paths.attachments.rglob("*") if file.is_file())
    assert sorted(saved) == [b"Segfault", b"Traceback"]


def test_the_ignore_word_covers_a_review_that_a_later_one_has_dismissed(w):
    site, (_, pull) = w.start().site, with_a_pull(w)
    w.stop()
    review_on_the_page(w, pull, (f"For Bob. {HUSH}", None), ("FIRST", None), ("SECOND", None))
    site.call("POST", f"/pulls/{pull}/reviews", {"event": "APPROVED", "body": ""})

    w.start()

    assert len(w.agent.calls()) == 1


def test_a_reply_links_to_the_comment_that_it_answers(w):
    site, (_, pull) = w.start().site, with_a_pull(w)
    w.agent.on(stage="writing", outcome="rejected")

    w.after(site.review(pull, "One thing.", ("greeting.txt", 1, "Why?")))

    question, answer = site._inline(pull)
    assert f"#issuecomment-{question['id']})" in answer["body"]


def test_a_write_to_a_deleted_issue_is_given_up(w):
    site = w.start().site
    w.agent.on(hold="tool")
    issue = ask(w)
    site.call("DELETE", f"/issues/{issue}")
    w.release()
    for _ in range(12):
        w.after(w.skip(300))

    assert w.events_of(issue, e.WriteAbandoned) and not w.thread_of(issue).outbox.waiting


@pytest.mark.parametrize("origin", ["/srv/git/widgets.git", "git@nas:acme/widgets.git"])
def test_init_sends_a_token_file_nowhere_while_the_forge_is_unknown(w, origin):
    (token := w.root / "given-token").write_text("a" * 40)
    w.paths.config.unlink()
    w.git("remote", "set-url", "origin", origin)
    w.env["GITHUB_API_URL"] = w.github.url

    done = w.run("init", "--author", "alice", "--token-file", str(token), cwd=w.clone)

    assert (done.returncode, w.github.requests, w.paths.config.exists()) == (1, [], False)
    assert "sent nowhere" in done.stderr


def test_take_names_the_edited_comments_that_it_leaves_out(w):
    issue = w.site.open("Add a greeting", "Please.")
    edit(w, f"comments/{(comment := w.site.comment(issue, 'Nevr'))}", "Never", "alice")

    done = w.run("take", w.site.url(issue))

    assert f"#issuecomment-{comment}" in done.stdout + done.stderr and not w.site.replies(issue)


def test_the_parts_that_an_agent_proposes_are_linked_by_a_checklist(w):
    parts = [{"title": name, "body": "Build it."} for name in ("One", "Two", "Three")]
    w.agent.on(stage="writing", shell=commit())
    w.agent.on(stage="writing", verdict={"parts": parts}, times=1)

    epic = ask(w.start(), GO)

    # The first part's pull request may take a number between theirs.
    numbers = {one["title"]: one["number"] for one in w.site.call("GET", "/issues")}
    checklist = "\n".join(f"- [ ] #{numbers[part['title']]}" for part in parts)
    assert any(checklist in reply for reply in w.site.replies(epic))


def test_the_token_opens_no_file_of_another_private_repo(w):
    other = OnGitea(w.gitea, f"{w.site.name}-secret")
    path = f"/issues/{other.open('Secret', 'Here.')}/assets"
    address = other.call("POST", path, files={"attachment": ("a.txt", b"TOP SECRET")})["browser_download_url"]

    issue = ask(w.start(), f"See {address} and {other.url(1)}")

    [missed] = w.events_of(issue, e.ReferencesMissed)
    assert "not attached in this thread" in str(missed) and "not in this repo or a public one" in str(missed)


def test_a_branch_in_a_fork_is_proposed(w):
    fork = w.site.call("POST", "/forks", {}, BOT)["full_name"]
    w.configure_repo(push_repo=fork)

    _, pull = with_a_pull(w.start())

    assert w.site.call("GET", f"/pulls/{pull}")["head"]["repo"]["full_name"] == fork


def test_only_required_statuses_count_where_a_branch_names_some(w):
    rule = {"rule_name": "main", "enable_status_check": True, "status_check_contexts": ["ci/*"]}
    w.site.call("POST", "/branch_protections", rule)
    with_a_pull(w.start())
    for name in ("ci/tests", "coverage"):
        w.site.status("order-taker/issue-1", name, "failure", f"{name} is red")

    w.until(lambda: len(w.agent.calls()) > 1 or w.skip(30))

    assert "ci/tests is red" in w.agent.calls()[1].prompt and "coverage" not in w.agent.calls()[1].prompt


def test_a_webhook_wakes_a_slow_poll(w):
    port = free_port()
    (w.root / "secret").write_text("a secret")
    w.configure(poll_interval_seconds=3600, webhook={"port": port, "secret_file": str(w.root / "secret")})
    hook = {"url": f"http://127.0.0.1:{port}/webhook", "content_type": "json", "secret": "a secret"}
    w.site.call("POST", "/hooks", {"type": "gitea", "active": True, "events": ["issues"], "config": hook})
    w.spawn("run")
    wait_for(
        lambda: (
            w.paths.health.exists()
            and json.loads(w.paths.health.read_text())["repos"].get(w.site.name, {}).get("last_poll")
        )
    )

    issue = w.site.open("A question", "How?")

    wait_for(lambda: w.site.replies(issue), pause=0.2)


def test_init_recognises_the_origin_and_sends_the_token_only_when_told_to(w):
    w.paths.config.unlink()
    unsure = w.run("init", "--author", "alice", cwd=w.clone)
    written = json.loads(w.paths.config.read_text())
    assert (written["gitea"], list(written["repos"])) == ({"url": w.gitea.url}, [w.site.name])
    assert "was not sent" in unsure.stderr and "own_account" not in written

    w.paths.config.unlink()
    w.run("init", "--gitea-url", f"{w.gitea.url}/", cwd=w.clone)
    assert json.loads(w.paths.config.read_text())["authorized_authors"] == [BOT]

    other = OnGitea(w.gitea, f"{w.site.name}-more")
    w.clone_of(other.name, w.root / "more")
    assert w.run("add", str(w.root / "more")).returncode == 0
    assert other.name in json.loads(w.paths.config.read_text())["repos"]


def test_doctor_checks_the_version_the_scopes_and_the_writers(w):
    found = findings(w)
    assert [found[check]["status"] for check in ("token", "version", "scopes", "access", "origin")] == ["ok"] * 5
    assert "not authorized: mallory." in found["writers"]["message"]
    assert "GitHub" not in json.dumps(found) and w.site.issues() == {}

    w.env["GITEA_TOKEN"] = w.gitea.new_token(BOT, ["read:issue", "write:repository", "read:user"])
    assert "lacks write:issue." in findings(w)["scopes"]["message"]
    w.env["GITEA_TOKEN"] = w.gitea.new_token(BOT, ["write:issue"])
    assert "lacks the scope read:user" in findings(w)["token"]["message"]


def test_the_demo_is_played_there(w):
    done = w.run("demo", "--on", w.site.name, "--yes")

    assert done.returncode == 0, done.stdout + done.stderr
    assert "An edit shows" in done.stdout and "GitHub" not in done.stdout
    assert [one["name"] for one in w.site.call("GET", "/branches")] == ["main"]


@contextmanager
def relay(port, gitea, is_fatal):
    """Passes bytes on. At the first request that `is_fatal`, the server takes it, and dies before it is heard."""
    doomed, died = set(), threading.Event()

    def pump(source, sink):
        with suppress(OSError), source, sink:
            while data := source.recv(65536):
                if source in doomed:
                    gitea.kill()
                    died.set()
                    break
                if is_fatal(data) and not doomed:
                    doomed.add(sink)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def serve():
        with suppress(OSError):
            while client := listener.accept()[0]:
                try:
                    server = socket.create_connection(("127.0.0.1", gitea.port))
                except OSError:
                    client.close()
                    continue
                for pair in ((client, server), (server, client)):
                    threading.Thread(target=pump, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", port)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield died


@pytest.mark.parametrize("write", [b"The plan.", b'"head":'])
def test_a_restart_of_the_server_during_a_write_neither_loses_nor_repeats_it(tmp_path, write):
    """This server stands at its host's root, and gives pages of two."""
    port = free_port()
    with (
        Gitea(url=f"http://127.0.0.1:{port}", more="[api]\nMAX_RESPONSE_ITEMS = 2\n") as gitea,
        relay(port, gitea, lambda data: write in data and b'"id":' not in data) as died,
        closing(GiteaWorld(tmp_path, gitea)) as w,
    ):
        w.agent.on(stage="read-only", reply="The plan.")
        w.agent.on(stage="writing", shell=commit())
        w.spawn("run")
        wait_for(lambda: w.store.machine().repos)
        issue = w.site.open("Add a greeting", "Please." if write == b"The plan." else GO)
        assert died.wait(60)
        gitea.start()
        for number in range(3):
            w.site.comment(issue, f"@bob Aside {number}.")

        wait_for(lambda: len(w.events_of(issue, e.MessageNoted)) == 3 and not w.thread_of(issue).busy, pause=0.2)
        assert len(w.site.replies(issue)) == len(w.agent.calls()) == 1
        assert len(w.site.pulls()) == (write != b"The plan.")
