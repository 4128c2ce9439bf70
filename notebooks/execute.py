"""Runs the notebooks and saves their outputs. Give part of a name to run only that one."""

import argparse
import shutil
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

NOTEBOOKS = sorted(Path(__file__).parent.glob("*.ipynb"))


def executed(path: Path, **budget: object) -> nbformat.NotebookNode:
    """A copy with fresh outputs. `budget` replaces values in the cell tagged "parameters"."""
    notebook = nbformat.read(path, as_version=4)
    (cell,) = (each for each in notebook.cells if "parameters" in each.metadata.get("tags", ()))
    for name, value in budget.items():
        cell.source += f"\n{name}\n{name} = {value!r}"  # reading it first catches a wrong name
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(path.parent / "curves", Path(folder, "curves"))  # of long runs
        # A socket file keeps the kernel off the network.
        config = Config(KernelManager={"transport": "ipc", "ip": f"{folder}/kernel"})
        client = NotebookClient(notebook, config=config, record_timing=False, coalesce_streams=True)
        client.execute(cwd=folder)
    notebook.metadata.language_info = {"name": "python"}  # the rest depends on the machine
    return notebook


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="")
    name = parser.parse_args().name
    if not (chosen := [path for path in NOTEBOOKS if name in path.name]):
        parser.error(f"choose from {', '.join(path.stem for path in NOTEBOOKS)}")
    for path in chosen:
        print(path.name, flush=True)
        nbformat.write(executed(path), path)


if __name__ == "__main__":
    main()
