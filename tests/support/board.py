"""What the tests of the board share."""


def with_a_board(w, **settings):
    """Issues start nothing by being opened, so that only a card does."""
    w.board = w.github.add_board("acme")
    w.github.add_field(w.board, "Evidence", ["Required", "Optional"])
    w.github.add_field(w.board, "Review", ["Deep"])
    w.github.scopes.append("project")
    w.configure(**{"board": {"owner": "acme", "number": 1}, "start_on": ["mention"]} | settings)
    return w


def card(w, title="Fix the greeting", column="Ready", **how):
    """A new issue on the board. The daemon has not looked yet."""
    issue = w.github.open_issue(w.repo, title, "It is wrong.")
    w.github.move(w.board, issue, column, **how)
    return issue


def move(w, issue, column, **how):
    w.github.move(w.board, issue, column, **how)
    w.settle()
