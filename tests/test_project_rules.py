"""Imports run down the layout that docs/architecture.md shows, and the list of quick tests is current."""

import ast
import re
from importlib.util import resolve_name

import pytest
from runs import ROOT

PACKAGE = ROOT / "src" / "tailwise"
LAYOUT = re.findall(r"^\| (`[^|]*`) \|", (ROOT / "docs" / "architecture.md").read_text(), re.MULTILINE)
DEPTHS = {name: depth for depth, row in enumerate(LAYOUT) for name in re.findall(r"`(\w+)(?:/|\.py)`", row)}
# The name that they import is made at run time: a public name's home, or a command's module.
COMPUTED = {"__init__.py", "cli/__init__.py"}


def imports(source, package):
    """Each name that the source imports, in full, with whether it does so relatively. None is a computed name."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((f"{module}.{alias.name}", node.level > 0) for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            name = getattr(node.args[0], "value", None) if node.args else None
            yield (resolve_name(name, package), name[0] == ".") if isinstance(name, str) else (None, False)


def breaches(path, source):
    """`path` is from the package's folder."""
    own = re.split(r"/|\.py", path)[0]
    for name, relative in imports(source, ".".join(["tailwise", *path.split("/")[:-1]])):
        if name is None:
            if path not in COMPUTED:
                yield f"{path} imports a computed name"
            continue
        top, other, *_ = [*name.split("."), "__init__"]
        if top == "tailwise" and other != "__version__":
            other = other if other in DEPTHS else "__init__"
            allowed = relative and other == own if own == "runtime" else other == own or DEPTHS[other] > DEPTHS[own]
        else:
            allowed = own != "runtime" or top not in ("tailwise", "sklearn")
        if not allowed:
            yield f"{path} imports {name}"


def test_the_layout_lists_every_package_and_module():
    assert set(DEPTHS) == {
        re.split(r"/|\.py", file.relative_to(PACKAGE).as_posix())[0] for file in PACKAGE.rglob("*.py")
    }


def test_imports_run_downward_and_never_within_a_row():
    sources = {file.relative_to(PACKAGE).as_posix(): file.read_text() for file in PACKAGE.rglob("*.py")}
    assert [breach for path, source in sources.items() for breach in breaches(path, source)] == []


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("data/a.py", "import tailwise.jobs.fit"),
        ("data/a.py", "import tailwise"),
        ("data/a.py", "from tailwise import jobs"),
        ("data/a.py", "from tailwise import fit"),
        ("data/a.py", "from ..jobs import fit"),
        ("data/vetting/a.py", "from ... import jobs"),
        ("data/a.py", "def f():\n    from tailwise.jobs.fit import fit"),
        ("data/a.py", "if TYPE_CHECKING:\n    from tailwise.jobs.fit import fit"),
        ("data/a.py", "importlib.import_module('tailwise.jobs')"),
        ("data/a.py", "import_module('..jobs', __package__)"),
        ("data/a.py", "__import__(f'tailwise.{name}')"),
        ("files/a.py", "from tailwise.metrics import sera"),
        ("metrics/a.py", "from tailwise.files import table"),
        ("runtime/a.py", "from tailwise.runtime import arrays"),
        ("runtime/a.py", "from .. import __version__"),
        ("runtime/learners/a.py", "from ...utils import checks"),
        ("runtime/a.py", "import sklearn.base"),
    ],
)
def test_every_form_of_import_is_seen(path, source):
    assert len(list(breaches(path, source))) == 1


def test_the_quick_tests_exist_and_come_from_every_folder_of_tests():
    entries = [line.partition("::") for line in (ROOT / "tests" / "quick.txt").read_text().splitlines()]
    assert [name for path, _, name in entries if f"def {name or 'test_'}" not in (ROOT / path).read_text()] == []
    assert {(ROOT / path).parent for path, *_ in entries} == {file.parent for file in ROOT.glob("tests/**/test_*.py")}
