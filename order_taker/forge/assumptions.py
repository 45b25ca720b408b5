"""How quick the daemon takes a forge to be. `demo --on` measures these."""

# A write whose fate is unknown is looked for this many times, this far apart, before it is sent again.
SEARCHES, SEARCH_INTERVAL = 2, 2.0
LISTED_WITHIN = (SEARCHES - 1) * SEARCH_INTERVAL
# Any list may lag by a few seconds.
HINT_GRACE = 10
# An answer that takes longer than this is no quicker than a repo's own poll.
HINT_SLOW_SECONDS = 3
# The hint holds this many of the latest changes. On GitHub each holds its whole repo, so they are few.
HINT_SIZE = 20
