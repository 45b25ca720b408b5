"""The rules of each step that `rules`, `gates` and `outcomes` put in order."""
