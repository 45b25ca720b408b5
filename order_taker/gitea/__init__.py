"""Everything that talks to Gitea. What is said of its ways was seen on 1.25.5."""
