"""The table of commands, from which help, completion and lazy loading all work."""

# Help section -> command name -> the module of this package that defines the command.
SECTIONS = {
    "Write": {
        "init": "base",
        "add": "write",
        "today": "write",
        "update": "write",
        "edit": "write",
        "delete": "write",
        "mv": "graph",
        "merge": "bulk",
        "retag": "bulk",
        "link": "graph",
        "unlink": "graph",
        "record": "base",
        "watch": "watch",
    },
    "Read": {
        "show": "read",
        "list": "read",
        "query": "query",
        "recall": "query",
        "related": "query",
        "grep": "exact",
        "tags": "read",
        "links": "graph",
        "graph": "graph",
    },
    "Time": {
        "history": "history",
        "diff": "history",
        "restore": "write",
        "log": "history",
        "when": "exact",
        "blame": "blame",
        "undo": "undo",
    },
    "Share": {
        "clone": "sharing",
        "sync": "sharing",
        "resolve": "sharing",
        "import": "transfer",
        "export": "transfer",
        "browse": "browse",
    },
    "Agents": {
        "mcp": "mcp",
        "token": "token",
        "brief": "brief",
        "review": "review",
        "accept": "review",
        "reject": "review",
        "reopen": "review",
    },
    "Look after": {
        "status": "base",
        "doctor": "doctor",
        "purge": "purge",
        "semantic": "query",
    },
}

MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}

# The commands that begin by reading the base, whose scan can run while the rest is imported.
READS = {*SECTIONS["Read"], "history", "diff", "log", "when", "blame", "status"}
