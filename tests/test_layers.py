"""The package's boundaries: imports point down, and SQL, git and the library's insides each stay in their place."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from cortex_git.index import schema

PACKAGE = Path(__file__).parent.parent / "cortex_git"
# From the top. A part may import itself and those after it.
LAYERS = """
    __main__ cli mcp web listener merge_driver __init__ cortex discovery operations store index storage notes
    options reports model when errors hints limits
""".split()  # noqa: SIM905
FACES = {"mcp", "web"}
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
    TopologicalSorter(
        {name: set(imported(file)) for name, file in FILES.items() if name != "operations"}
    ).prepare()


def nodes(*, outside):
    """Each module outside these parts, with each of its syntax nodes but for docstrings."""
    for module, file in FILES.items():
        if part(module) not in outside:
            tree = ast.parse(file.read_text("utf-8"))
            docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
            for node in ast.walk(tree):
                if not (isinstance(node, ast.Constant) and id(node) in docstrings):
                    yield module, node


def is_text(node, pattern):
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and re.search(pattern, node.value)


def test_only_the_index_holds_sql_over_the_index():
    db = schema.connect(None)
    schema.create(db)
    tables = "|".join(db.column("SELECT name FROM sqlite_master WHERE type = 'table'"))
    wrong = [
        f"{module}:{node.lineno}"
        for module, node in nodes(outside=["index"])
        if is_text(node, rf"(FROM|JOIN|INTO|UPDATE) ({tables})\b")
        or (
            isinstance(node, ast.Attribute)
            and re.search(r"(view|index)\.(_?db|where|source)$", ast.unparse(node))
        )
    ]
    assert "versions" in tables and not wrong


def test_only_storage_runs_git_or_touches_libgit2s_repository():
    def reaches_git(module, node):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = {getattr(node, "module", None) or alias.name for alias in node.names}
            # `notes` compares and merges text with libgit2, in memory.
            return any(name.startswith("pygit2") for name in names) and part(module) != "notes"
        if isinstance(node, ast.List | ast.Tuple) and node.elts:
            return is_text(node.elts[0], "^git$")
        call = r"(?i)\.libgit2$|git(\(.*\))?\.(run|ask|start|change|fields)$"
        return isinstance(node, ast.Attribute) and re.search(call, ast.unparse(node))

    assert not [
        f"{module}:{node.lineno}" for module, node in nodes(outside=["storage"]) if reaches_git(module, node)
    ]
    assert sum(bool(reaches_git(module, node)) for module, node in nodes(outside=[])) > 30


def test_the_faces_use_only_the_public_library():
    faces = {"cli", *FACES}
    insides = {"operations", "store", "index", "storage"}
    wrong = [
        f"{module} imports {other}"
        for module, file in FILES.items()
        for other in imported(file)
        if part(module) in faces and part(other) in insides
    ]
    wrong += [
        f"{module}:{node.lineno}"
        for module, node in nodes(outside=set(LAYERS) - faces)
        if isinstance(node, ast.Attribute) and node.attr == "_store"
    ]
    assert not wrong


def test_the_library_names_commands_as_data():
    outside = ["cli", "hints", *FACES]
    assert not [
        f"{module}:{node.lineno}" for module, node in nodes(outside=outside) if is_text(node, "`cortex ")
    ]


def test_every_column_of_the_index_has_a_comment():
    db = schema.connect(None)
    schema.create(db)
    for table, sql in db.execute("SELECT name, sql FROM sqlite_master WHERE sql GLOB 'CREATE TABLE [a-z]*'"):
        for column in db.column("SELECT name FROM pragma_table_info(?)", table):
            assert re.search(rf"(?m)^ +{column}\b.*-- \S", sql), f"{table}.{column}"


@pytest.mark.parametrize(
    "words",
    ["show plan", "list --at 2030", "query text", "history plan", "log", "tags", "links plan", "status"],
)
def test_a_read_does_not_load_libgit2(kb, words):
    kb.create_node("Plan", "Some text.")
    command = [sys.executable, "-X", "importtime", "-m", "cortex_git", "-C", kb.root, *words.split()]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "cortex_git.store" in loaded and "pygit2" not in loaded
