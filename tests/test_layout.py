import ast
import sys

from helpers import ROOT, run

ORDER = ["genome", "alleles", "runtime", "scoring", "streams", "analysis", "training", "cli"]
PACKAGE = ROOT / "sptx_annotate"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_a_package_imports_only_those_above_it():
    for rank, package in enumerate(ORDER):
        below = tuple(f"sptx_annotate.{name}" for name in ORDER[rank + 1 :])
        for path in (PACKAGE / package).rglob("*.py"):
            assert not [name for name in imports(path) if name.startswith(below)], path


def test_annotating_loads_no_heavy_library():
    check = "import sys, sptx_annotate.cli.annotate; print(*sys.modules)"
    loaded = run(sys.executable, "-c", check).stdout.decode().split()
    assert "onnxruntime" in loaded
    assert not {"torch", "scipy", "matplotlib", "pandas", "sklearn"} & set(loaded)
