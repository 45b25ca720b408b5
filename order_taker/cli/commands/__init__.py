"""One module for each command, holding a click command of the same name. Each imports what is slow only when run."""
