"""Tell a file's format from its content, not its name, and turn a text file's bytes into lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import chardet

from firedamp.errors import InputError
from firedamp.tables import delimited
from firedamp.tables.blocks import Source

MAX_FILE_BYTES = 10**9
MAX_WORKBOOK_BYTES = 10**8

# A Western code page decodes anything, and would win wherever a table has little Chinese. It has to be named.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030"]
_UNSUPPORTED = {
    "an ARFF file": rb"(?im)^@relation\s",
    "a web page or XML, whatever its name says": rb"(?i)\A\W{0,9}<(?:!doctype|html|table|meta|\?xml)",
    "JSON": rb'\A(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"',
    "a PDF": rb"\A%PDF",
    "a compressed file": rb"\A(?:\x1f\x8b|Rar!|7z\xbc)",
    "a picture": rb"\A(?:\x89PNG|\xff\xd8\xff)",
    "a database": rb"\ASQLite format",
}


def format_of(path: Path) -> Literal["workbook", "parquet", "text"]:
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a table." if path.is_dir() else f"There is no file {path}.")
    with path.open("rb") as file:
        start = file.read(2**14)
    is_workbook = start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
    limit = MAX_WORKBOOK_BYTES if is_workbook else MAX_FILE_BYTES
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit // 10**6:,} MB for its format. Split it.")
    if is_workbook:
        return "workbook"
    if start.startswith(b"PAR1"):
        return "parquet"
    for kind, pattern in _UNSUPPORTED.items():
        if re.search(pattern, start):
            raise InputError(f"{path} is {kind}, which firedamp does not read. Save the table as xlsx or CSV.")
    return "text"


def read_text(path: Path, encoding: str | None) -> Source:
    if encoding is None:
        encoding = chardet.detect(
            path.read_bytes(),
            max_bytes=MAX_FILE_BYTES,
            include_encodings=_ENCODINGS,
            no_match_encoding="gb18030",
            compat_names=False,
        )["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not a table in a known format. If it is text, name its --encoding.")
    is_utf8 = encoding.lower().startswith(("utf-8", "utf8", "ascii"))
    return delimited.split(_lines(path, encoding), "" if is_utf8 else encoding)


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file.readline().removeprefix("\ufeff")
            yield from file
    except (LookupError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as {encoding}: {error}. Name its --encoding.") from error
