"""A knowledge base that remembers every state it has been in."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cortex_git.cortex import Cortex as Cortex
    from cortex_git.errors import *  # noqa: F403
    from cortex_git.model import *  # noqa: F403
    from cortex_git.reports import *  # noqa: F403
else:
    # The names load on first use, so that the command can set git to work before the library is imported.
    def _exported():
        """Yield each public name with its value, the commonest first."""
        from importlib import import_module

        for module in (
            import_module(f"{__name__}.{each}") for each in ("errors", "model", "cortex", "reports")
        ):
            for name, value in vars(module).items():
                if (
                    getattr(value, "__module__", None) == module.__name__
                    and name[0] != "_"
                    and name != "Body"
                ):
                    yield name, value

    def __getattr__(name):
        if name == "__all__":
            return sorted(dict(_exported()))
        for each, value in _exported() if name[:1].isupper() or name == "to_json" else ():
            if each == name:
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return [*globals(), *__getattr__("__all__")]
