from pathlib import Path

import minari
import pytest


@pytest.fixture(autouse=True)
def games(run, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "datasets")
    run("evaluate big-small counter --against random --games 4 --record games.jsonl")


def test_files_become_one_dataset_with_the_chosen_player_and_options(run):
    line = "export games.jsonl games.jsonl --minari cards/counter-v0 --player counter"
    printed = run(f"{line} --option observation=dict")
    dataset = minari.load_dataset("cards/counter-v0")
    assert printed.startswith(f"cards/counter-v0: 8 episodes and {dataset.total_steps} steps, in ")
    assert dataset[7].observations["action_mask"][0, dataset[7].actions[0]] == 1
    assert "exists" in run(line, 2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("games.jsonl", "required: --minari"),
        ("games.jsonl missing.jsonl --minari new-v0", "missing.jsonl"),
        ("games.jsonl --minari new", "is no Minari id"),
        ("games.jsonl --minari new-v0 --option exact", "--option takes NAME=VALUE"),
        ("games.jsonl --minari new-v0 --option stake=exact", "did you mean 'stakes'"),
        ("games.jsonl --minari new-v0 --option records=1", "unknown option"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_dataset(run, words, cause):
    error = run(f"export {words}", 2)
    assert cause in error
    assert error.count("\n") == 1
    assert not list(Path().glob("datasets/*"))
