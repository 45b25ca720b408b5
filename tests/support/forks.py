"""A world whose account may not push to the watched repo, and has a fork of it."""

FORK = "orderbot/gadgets"


def with_a_fork(w, cloned="fork", owner="orderbot", **keys):
    """The clone is of the fork, with the watched repo as its `upstream`; or else of the watched repo alone."""
    fork = w.github.fork(w.repo, owner, "gadgets")
    w.repo.can_push, fork.can_push = False, True
    w.origin_over_http()
    if cloned == "fork":
        w.git("remote", "add", "upstream", w.github.clone_url(w.repo))
        w.git("remote", "set-url", "origin", w.github.clone_url(fork))
    set_push_repo(w, fork.full_name, **keys)
    return fork


def set_push_repo(w, name, **keys):
    w.configure(repos={"acme/widgets": {"path": str(w.clone), "push_repo": name, **keys}})


def files(repo, branch):
    return repo.git.run("ls-tree", "-r", "--name-only", f"refs/heads/{branch}").split()


def branches(repo):
    return repo.git.run("for-each-ref", "--format=%(refname:short)", "refs/heads").split()
