"""Save a model, and open one of any format version. docs/model-file.md describes the format."""

import zipfile
import zlib
from pathlib import Path

from firedamp._files import PathLike
from firedamp.errors import InputError
from firedamp.saved import archive, schema, version_1
from firedamp.saved.model import TableModel

FILE_NAME = "model.firedamp"
VERSION = 2
# Each takes the tree of its version to that of the next.
_MIGRATIONS = {1: version_1.migrate}
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
    MemoryError,
)


def write(path: PathLike, model: TableModel) -> None:
    archive.write(path, VERSION, schema.MODEL.write(model))


def load(path: PathLike) -> TableModel:
    """Open a model that ``firedamp classify`` or ``firedamp regress`` saved, with this release or an earlier one.

    No code in the file is run, and a damaged file is refused.

    Parameters
    ----------
    path : str or path
        A ``model.firedamp`` file, or the folder that holds it.

    Returns
    -------
    TableModel
        It has ``predict``, ``predict_proba``, ``assess`` and ``interval``.

    Examples
    --------
    >>> import contextlib, io, tempfile
    >>> from firedamp.cli import run
    >>> with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
    ...     _ = run(["demo", "emission", "--no-report", "--out", folder])
    ...     model = load(folder)
    ...     answers = model.assess(f"{folder}/emission.csv")
    >>> model.target, len(answers), answers["status"].iloc[4]
    ('emission_m3_t', 18, 'assessed')
    """
    path = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise InputError(f"There is no model file {path}.")
    try:
        version, tree = archive.read(path)
        if version <= VERSION:
            for older in range(version, VERSION):
                tree = _MIGRATIONS[older](tree)
            return schema.MODEL.read(tree, {}, "model")
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(f"{path} is not a firedamp model, or it is damaged or cut short ({error}).") from error
    raise InputError(
        f"{path} has format version {version}, from a newer firedamp; this one reads up to {VERSION}. Upgrade firedamp."
    )
