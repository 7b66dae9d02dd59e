import ast
import sys

import pytest
from helpers import ROOT, run, write

from sptx_annotate.runtime import devices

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


@pytest.mark.parametrize(("quota", "cores"), [("250000 100000", 3), ("max 100000", 8)])
def test_threads_follow_affinity_and_quota(tmp_path, monkeypatch, quota, cores):
    monkeypatch.setattr(devices, "_CGROUP", write(tmp_path / "cpu.max", quota).parent)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    assert devices.usable_cores() == cores
