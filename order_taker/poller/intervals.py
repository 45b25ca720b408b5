"""How long a repo, and the hint, may go unread. `setting` is `poll_interval_seconds`."""

# Just under two seconds, so that a slow request does not make it more.
ACTIVE_INTERVAL = 1.8
HINT_INTERVAL = 2
# Someone who sets more than the default wants few requests, and not quick answers.
DEFAULT_SETTING = 5
POLLS_PER_SWEEP, SHORTEST_LONG_SWEEP = 12, 60
FULL_EVERY_POLLS, FULL_INTERVAL, FULL_EVERY_SWEEPS = 6, 30, 5
LONGEST_SHARED = 10


def usual(setting: float, active: bool) -> float:
    """A repo's interval where the hint is no help."""
    return min(setting, ACTIVE_INTERVAL) if active else setting


def hint(setting: float, conversations: int) -> float:
    if setting > DEFAULT_SETTING:
        return setting
    return min(setting, ACTIVE_INTERVAL if conversations else HINT_INTERVAL)


def sweep(setting: float) -> float:
    return max(setting, SHORTEST_LONG_SWEEP) if setting > DEFAULT_SETTING else POLLS_PER_SWEEP * setting


def quiet(setting: float, open_pulls: int) -> float:
    """With the hint. A review may not show in it, so each open pull request adds a poll between two sweeps."""
    return max(setting, sweep(setting) / (1 + open_pulls))


def talking(setting: float, conversations: int) -> float:
    """With the hint. If it is as quick as their own polls were, repos with a conversation share one repo's pace."""
    alone = usual(setting, active=True)
    return alone if hint(setting, conversations) > alone else min(alone * max(1, conversations), LONGEST_SHARED)


def full(setting: float, swept: bool) -> float:
    """Between two polls that read every list. Half a sweep short, so that the last is never a moment too early."""
    return (FULL_EVERY_SWEEPS - 0.5) * sweep(setting) if swept else min(FULL_INTERVAL, FULL_EVERY_POLLS * setting)
