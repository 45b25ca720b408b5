"""A thread's whole life, with no I/O. Read `events`, `thread`, `fold`, `rules` and `outcomes`, in that order."""
