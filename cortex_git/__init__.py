"""A knowledge base that remembers every state it has been in."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cortex_git.public import *  # noqa: F403
else:
    # The names load on first use, so that the command can set git to work before the library is imported.
    def __getattr__(name):
        from importlib import import_module

        # The first three spare the commonest names the import of every operation.
        if name[:1].isupper() or name in ("to_json", "__all__"):
            for module in ("errors", "model", "cortex", "public"):
                if name in (names := vars(import_module(f"{__name__}.{module}"))):
                    return names[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return [*globals(), *__getattr__("__all__")]
