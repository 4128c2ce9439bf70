"""Keys and values as people type and save them, in the one form that the code expects."""

from collections.abc import Mapping
from typing import Any

_TRUTHS = {"true": True, "false": False}


def plain_key(key: str) -> str:
    return key.strip().lower().replace("-", "_").replace(" ", "_")


def plain(value: Any) -> Any:
    """Numbers and truths that were saved as text, and words in any case."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if not isinstance(value, str) or len(value) > 20:
        return value
    word = value.strip().lower()
    return int(word) if word.isdecimal() else _TRUTHS.get(word, word)
