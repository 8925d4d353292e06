"""Write files whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from firedamp.errors import InputError

PathLike = str | os.PathLike[str]


def _hidden_beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.{suffix}")


def _swap_in(drafts: list[Path], targets: list[Path], obsolete: list[Path]) -> None:
    """Put every draft in its target's place, or else leave the old files as they were."""
    # One file is replaced in one step. Of several, all the old ones go first, so that even a crash cannot mix them.
    in_the_way = [*targets, *obsolete] if len(targets) + len(obsolete) > 1 else obsolete
    backups = {path: _hidden_beside(path, "old") for path in in_the_way if path.is_file()}
    with ExitStack() as undo:
        for path, backup in backups.items():
            path.replace(backup)
            undo.callback(backup.replace, path)
        for draft, target in zip(drafts, targets, strict=True):
            draft.replace(target)
            if target in in_the_way:
                undo.callback(target.unlink)
        undo.pop_all()
    for backup in backups.values():
        with suppress(OSError):  # the new files are in place, so this is no failure
            backup.unlink()


@contextmanager
def replacing(*paths: PathLike, removing: Iterable[PathLike] = ()) -> Iterator[list[Path]]:
    """Yield a draft beside each path. Once all are on disk, they replace the paths together or not at all.

    ``removing`` are old files that must not outlive those that are replaced.
    """
    targets = [Path(path).resolve() for path in paths]
    for target in targets:
        if target.exists() and not target.is_file():
            raise InputError(f"{target} exists and is not a plain file, so it will not be replaced.")
        target.parent.mkdir(parents=True, exist_ok=True)
    drafts = [_hidden_beside(target, "part") for target in targets]
    try:
        yield drafts
        for draft in drafts:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        _swap_in(drafts, targets, [Path(path) for path in removing])
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def protect_inputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work, an output that is one of the inputs or that cannot be written."""
    sources = [source for source in inputs if source is not None and os.path.exists(source)]
    for output in outputs:
        if output is None or not os.path.exists(output):
            continue
        if any(os.path.samefile(output, source) for source in sources):
            raise InputError(f"{output} is an input of this command. Choose another --out.")
        if os.path.isfile(output):
            try:
                Path(output).open("rb+").close()
            except PermissionError as error:
                raise InputError(
                    f"{output} is open in another program, such as Excel, or is read-only. "
                    "Close it, or choose another --out."
                ) from error
