"""The error for input that the user can mend, and how its messages list names."""

from collections.abc import Sequence
from typing import Any


class InputError(ValueError):
    """Report input that the user can mend. The message is one line that names the cause and any remedy.

    Examples
    --------
    >>> import firedamp
    >>> firedamp.read_table("absent.csv")
    Traceback (most recent call last):
    firedamp.errors.InputError: There is no file absent.csv.
    """


def quoted(names: Sequence[Any], separator: str = ", ", most: int = 15) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return separator.join(repr(str(name)[:60]) for name in names[:most]) + rest
