"""Reading and cutting text, with no knowledge of threads."""
