"""The one kind of error that is shown to people without a traceback."""


class Problem(Exception):
    """Something the user can mend. Its message names the cause and the next step."""
