"""The notebooks run, and the saved ones are fit to read."""

import re

import nbformat
import pytest

from notebooks.execute import NOTEBOOKS, executed

SMALL_BUDGETS = {
    "1-tour": {"GAMES": 20},
    "2-training-with-sb3": {"STEPS": 1, "CHECKS": 1, "CHECK_GAMES": 8, "GAMES": 8},
    "3-your-own-strategy": {"GAMES": 20, "BENCHMARK_GAMES": 20},
    "4-big2-champion": {"GAMES": 200},
    "5-big-small-equilibrium": {"GAMES": 40, "CHIPS": [1, 2]},
    "6-review-and-mend": {"REVIEWED_GAMES": 20, "GAMES": 20},
}
MACHINE_PATH = re.compile(r"(?<![\w<.])/\w+/|[A-Z]:\\\w|site-packages| at 0x")
LARGEST_FILE = 300_000
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def check_outputs(notebook):
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    assert [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"] == []
    forms = [output.get("data") or {"text/plain": output.text} for output in outputs]
    assert {kind for form in forms for kind in form} - {"text/html"} == {"text/plain", "image/png"}
    assert MACHINE_PATH.findall("\n".join(form["text/plain"] for form in forms)) == []


def kinds_of_output(notebook):
    return [[sorted(o.get("data", ())) for o in cell.outputs] for cell in code_cells(notebook)]


def test_every_notebook_has_a_small_budget():
    assert [path.stem for path in NOTEBOOKS] == list(SMALL_BUDGETS)


@each_notebook
def test_it_runs_and_shows_the_kinds_of_output_that_are_saved(path):
    fresh = executed(path, **SMALL_BUDGETS[path.stem])
    check_outputs(fresh)
    assert kinds_of_output(fresh) == kinds_of_output(nbformat.read(path, as_version=4))


@each_notebook
def test_the_saved_one_was_run_from_top_to_bottom_and_is_small(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    check_outputs(notebook)
    assert path.stat().st_size < LARGEST_FILE


@each_notebook
def test_links_lead_to_files(path):
    targets = re.findall(r"\]\((\.\./[^)#]+)", path.read_text(encoding="utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []
