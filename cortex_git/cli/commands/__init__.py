"""The table of commands, from which help, completion and lazy loading all work."""

# Help section -> command name -> the module of this package that defines the command.
SECTIONS = {
    "Write": {
        "init": "base",
        "add": "write",
        "update": "write",
        "edit": "write",
        "delete": "write",
        "record": "base",
    },
    "Read": {
        "show": "read",
        "list": "read",
        "query": "query",
        "tags": "read",
    },
    "Time": {
        "history": "history",
        "diff": "history",
        "restore": "write",
        "log": "history",
    },
    "Look after": {
        "status": "base",
    },
}

MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}
