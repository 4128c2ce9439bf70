"""The references match the code, and the manual shows only public names."""

import ast
import difflib
import inspect
import json
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec

import pytest

from tests.games import ROOT
from tests.manual import PAGES, blocks
from tests.surface.texts import FILES


def test_the_references_match_the_code(tmp_path):
    # In a new process, as other tests register games and agents in this one.
    subprocess.run([sys.executable, "-m", "tests.surface", tmp_path], cwd=ROOT, check=True)
    changes = []
    for name in FILES:
        stored, now = ((each / name).read_text("utf-8").splitlines() for each in (ROOT, tmp_path))
        changes += difflib.unified_diff(stored, now, name, "the code", n=0, lineterm="")
    if changes:
        advice = "If docs/compatibility.md allows this, run `make surface`."
        pytest.fail("\n".join([*changes, advice]), pytrace=False)


def code_in(path):
    if path.suffix == ".md":
        return "\n".join(blocks(path, "python"))
    if path.suffix == ".ipynb":
        cells = json.loads(path.read_text())["cells"]
        return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return path.read_text()


def internals_in(code):
    """The names that the code takes from cardhall's modules, though no `__all__` lists them."""
    nodes, modules, taken = list(ast.walk(ast.parse(code))), {}, []
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("cardhall"):
            for alias in node.names:
                taken.append((node.module, [alias.name]))
                modules[alias.asname or alias.name] = node.module, [alias.name]
    modules["cardhall"] = "cardhall", []
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, *rest = ast.unparse(node).split(".")
            if first in modules and all(map(str.isidentifier, rest)):
                taken.append((modules[first][0], modules[first][1] + rest))
    return {name for module, path in taken for name in internal_step(import_module(module), path)}


def internal_step(module, path):
    for name in path:
        full = f"{module.__name__}.{name}"
        if name in getattr(module, "__all__", ()):
            module = getattr(module, name)
        elif hasattr(module, "__path__") and find_spec(full):
            module = import_module(full)
        else:
            return [full]
        if not inspect.ismodule(module):
            break
    return []


SHOWN = [*PAGES, *sorted(ROOT.glob("notebooks/*.ipynb")), *sorted(ROOT.glob("examples/*.py"))]


def test_the_manual_the_notebooks_and_the_examples_use_only_public_names():
    found = {path: internals_in(code_in(path)) for path in SHOWN}
    assert {name: internals for name, internals in found.items() if internals} == {}


def test_an_internal_name_is_noticed_however_it_is_reached():
    code = (
        "from cardhall.envs import big2\nfrom cardhall.envs.core import bits\n"
        "from cardhall.envs.core.seeds import derive_seed\n"
        "bits.count(big2.Engine.imagine, cardhall.agents.loading.label, cardhall.records.read)"
    )
    expected = {"envs.core.bits.count", "envs.core.seeds.derive_seed", "agents.loading.label"}
    assert internals_in(code) == {f"cardhall.{name}" for name in expected}
