"""Imports point down the package's layers, wherever in a file they stand."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "cortex_git"
# From the top. A part may import itself and those after it.
LAYERS = """
    __main__ cli mcp web merge_driver __init__ public cortex api operations store index storage notes
    model when errors limits
""".split()  # noqa: SIM905
FACES = {"mcp", "web", "merge_driver"}
FILES = {
    ".".join(file.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}


def imported(file):
    """Each of our modules that a file imports, in a function or for its types too."""
    tree = ast.parse(file.read_text("utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{file} has a relative import"
            for alias in node.names:
                first, *parts = f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".").split(".")
                if first == PACKAGE.name:
                    while parts and ".".join(parts) not in FILES:
                        parts.pop()
                    yield ".".join(parts) or "__init__"


def part(module):
    return module.partition(".")[0]


def test_imports_point_down():
    assert set(map(part, FILES)) == set(LAYERS)
    wrong = [
        f"{module} imports {other}"
        for module, file in FILES.items()
        for other in imported(file)
        if LAYERS.index(part(other)) < LAYERS.index(part(module))
        or (part(module) != part(other) and {part(module), part(other)} <= FACES)
    ]
    assert not wrong


def test_no_modules_import_each_other_in_a_circle():
    TopologicalSorter({name: set(imported(file)) for name, file in FILES.items()}).prepare()
