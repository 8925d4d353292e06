"""The container of a model file: a zip of JSON and NumPy arrays. Reading it runs no code from the file."""

import io
import json
import zipfile
import zlib
from typing import Any

import numpy as np

from firedamp._files import PathLike

FORMAT = "firedamp-model"
MAX_BYTES = 2 * 10**9
_MANIFEST = "manifest.json"


def write(path: PathLike, version: int, tree: Any) -> None:
    """``tree`` is JSON's values and arrays. The manifest refers to each array by its number and checksum."""
    members: list[bytes] = []

    def refer_to(array: np.ndarray) -> dict[str, int]:
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members.append(buffer.getvalue())
        return {"array": len(members) - 1, "crc32": zlib.crc32(members[-1])}

    manifest = {"format": FORMAT, "version": version, "model": tree}
    content = json.dumps(manifest, ensure_ascii=False, allow_nan=False, default=refer_to)
    with zipfile.ZipFile(path, "w") as archive:
        # A bare ZipInfo has a fixed date, so one model is always the same bytes.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), content, zipfile.ZIP_DEFLATED)
        for number, member in enumerate(members):
            archive.writestr(zipfile.ZipInfo(f"{number}.npy"), member, zipfile.ZIP_DEFLATED)


def read(path: PathLike) -> tuple[int, Any]:
    """The format version and the tree."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ValueError("it is too large")

        def resolve(value: dict[str, Any]) -> Any:
            if not isinstance(value.get("array"), int):
                return value
            member = archive.read(f"{value['array']}.npy")
            array = np.load(io.BytesIO(member), allow_pickle=False)
            if "crc32" in value and value["crc32"] != zlib.crc32(member):  # version 1 has no checksums
                raise ValueError(f"array {value['array']} is not the one that was saved")
            return array

        manifest = json.loads(archive.read(_MANIFEST), object_hook=resolve)
    if manifest["format"] != FORMAT:
        raise ValueError("it has another format")
    return manifest["version"], manifest["model"]
