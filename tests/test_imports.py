import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "dialdoc_agents"


def imports_of(path):
    """Anywhere in the file, so an import inside a function counts too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def files_by_part():
    files = [path for path in PACKAGE.rglob("*.py") if not (path.parent == PACKAGE and path.stem.startswith("__"))]
    return [(path.relative_to(PACKAGE).parts[0].removesuffix(".py"), path) for path in files]


def test_imports_run_in_the_order_that_the_manual_gives():
    table = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("| part | job |")[1].split("\n\n")[0]
    order = [name for row in table.splitlines()[2:] for name in row.split("|")[1].split("`")[1::2]]
    assert set(order) == {part for part, _ in files_by_part()}
    backwards = {
        (path.relative_to(PACKAGE).as_posix(), name.split(".")[1])
        for part, path in files_by_part()
        for name in imports_of(path)
        if name.startswith("dialdoc_agents.") and order.index(name.split(".")[1]) > order.index(part)
    }
    assert not backwards


def test_the_core_never_imports_parlai():
    assert {part for part, path in files_by_part() for name in imports_of(path) if name.startswith("parlai")} == {
        "agents"
    }


def test_help_needs_no_heavy_library():
    script = "import sys, dialdoc_agents.cli; print(sys.modules.keys() & {'torch', 'numpy', 'parlai'})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
