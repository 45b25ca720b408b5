"""Everything that talks to GitHub, and the only importer of PyGithub. Importing that is slow, so this file is empty."""
