"""A thread's whole life, with no I/O.

`events` says what can happen, and `fold` turns that into a `thread`. `rules` says what the thread is owed next, `gates`
how its work reaches the origin, and `outcomes` what each result leads to. Those three give the order; `steps` has the
detail.
"""
