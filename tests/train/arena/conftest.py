import pytest


@pytest.fixture(autouse=True)
def journals(tmp_path_factory, monkeypatch):
    """The folder of unfinished matches, which is kept apart from the user's own."""
    state = tmp_path_factory.mktemp("state")
    monkeypatch.setattr("cardhall.train.arena.journal.user_state_path", lambda name: state)
    return state / "matches"
