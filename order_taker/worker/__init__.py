"""A worker: answers one daemon's requests with this machine's clones, agents and logins."""
