"""Text that is safe to print: nothing that a terminal would obey, or could not encode."""

import codecs
import sys
import unicodedata

STAND_INS = "cardhall-stand-ins"  # the name of an error handler for `str.encode` and for streams
_IN_ASCII = dict(zip("♦♣♥♠╭╮╰╯─│▶▒·\u00d7", "DCHS++++-|>#-x", strict=True))
_IN_ASCII |= {"±": "+/-", "…": "..."}


def inert(text: str) -> str:
    """With a "?" for each control character and each byte that was no text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or unicodedata.category(c) == "Zs" else "?" for c in text)


def printable(name: str, limit: int = 24) -> str:
    """A name from a file, short and inert."""
    return inert(name if len(name) <= limit else f"…{name[1 - limit :]}")


def encodable(text: str) -> str:
    """As standard output can take it. Where that is not UTF-8, a suit may become its letter."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, STAND_INS).decode(encoding)


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    lacking = error.object[error.start : error.end]
    return "".join(_IN_ASCII.get(c) or ascii(c)[1:-1] for c in lacking), error.end


codecs.register_error(STAND_INS, _stand_in)
