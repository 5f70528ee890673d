"""Imports run downward."""

import ast

from runs import ROOT

LAYERS = [
    {"runtime"},
    {"utils", "example"},
    {"files", "metrics"},
    {"data", "resampling"},
    {"components"},
    {"parts", "evaluation"},
    {"ensembles"},
    {"search"},
    {"report"},
    {"tracking"},
    {"jobs"},
    {"estimators"},
    {"mlflow"},
    {"cli", "__init__", "__main__"},
]


def test_imports_run_downward():
    height = {name: level for level, names in enumerate(LAYERS) for name in names}
    package, upward = ROOT / "src" / "tailwise", []
    for file in package.rglob("*.py"):
        own = file.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("tailwise."):
                other = node.module.split(".")[1]
                if height[other] > height[own] or own == "runtime":
                    upward.append(f"{file.name} imports {node.module}")
    assert upward == []
