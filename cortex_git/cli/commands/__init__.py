"""The table of commands, from which help, completion and lazy loading all work."""

# Help section -> command name -> the module of this package that defines the command.
# Help describes the everyday commands, and only names the others, so that it fits on a screen.
SECTIONS = {
    "Everyday": {
        "init": "base",
        "add": "write",
        "update": "write",
        "show": "read",
        "list": "read",
        "query": "query",
        "history": "history",
        "diff": "history",
        "restore": "write",
        "undo": "undo",
        "sync": "sharing",
        "browse": "browse",
        "mcp": "mcp",
        "status": "base",
    },
    "Write": {
        "edit": "write",
        "today": "write",
        "delete": "write",
        "record": "base",
        "watch": "watch",
    },
    "Find": {
        "recall": "query",
        "grep": "exact",
        "related": "query",
        "tags": "read",
        "links": "graph",
        "graph": "graph",
    },
    "Look back": {
        "log": "history",
        "when": "exact",
        "blame": "blame",
    },
    "Reorganise": {
        "mv": "graph",
        "merge": "bulk",
        "retag": "bulk",
        "link": "graph",
        "unlink": "graph",
    },
    "Share": {
        "clone": "sharing",
        "resolve": "sharing",
        "import": "transfer",
        "export": "transfer",
    },
    "Agents": {
        "brief": "brief",
        "review": "review",
        "accept": "review",
        "reject": "review",
        "reopen": "review",
        "token": "token",
    },
    "Look after": {
        "doctor": "doctor",
        "purge": "purge",
        "semantic": "query",
    },
}

MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}

# The commands that begin by reading the base, whose scan can run while the rest is imported.
READS = {*SECTIONS["Find"], *SECTIONS["Look back"], "show", "list", "query", "history", "diff", "status"}
