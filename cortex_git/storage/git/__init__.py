"""Git's objects, refs and remotes. Reads use the `git` command, and writes use libgit2."""
