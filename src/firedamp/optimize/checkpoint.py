"""A search's outcomes on disk, in SQLite, one transaction to a generation.

No algorithm state is stored. A resumed search replays from its seed and takes each known outcome from
here, which retraces the same path at almost no cost. Where the path parts from the stored one, as under a new
budget or release, the search takes in all the remaining outcomes and goes on from the best of them.
"""

import json
import math
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from firedamp.errors import InputError
from firedamp.optimize.fingerprint import fingerprint, matches
from firedamp.optimize.outcomes import Outcome
from firedamp.optimize.trials import Key

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"fdck")
_DISK_FAILURES = ("SQLITE_FULL", "SQLITE_IOERR")
_ACCESS_FAILURES = ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY")


class CheckpointError(InputError):
    """The checkpoint is damaged or belongs to another problem. It is left as it was.

    Examples
    --------
    >>> from firedamp.optimize import search
    >>> try:
    ...     search(sum, [(0, 1)], checkpoint=os.curdir)
    ... except CheckpointError as error:
    ...     print(error)
    Cannot open the checkpoint .: unable to open database file.
    """


class Checkpoint:
    def __init__(self, path: str | os.PathLike[str], problem: Mapping[str, Any]) -> None:
        self.path = os.fspath(path)
        with self._transaction() as database:
            identity, version, schema = (
                database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version", "schema_version")
            )
            if schema == 0:
                database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                database.execute("PRAGMA user_version = 1")
                database.execute("CREATE TABLE problem (part TEXT, fingerprint TEXT)")
                database.execute("CREATE TABLE trial (code TEXT, occurrence INTEGER, value REAL, error TEXT)")
                prints = [(part, fingerprint(value)) for part, value in problem.items()]
                database.executemany("INSERT INTO problem VALUES (?, ?)", prints)
            elif identity != _APPLICATION_ID:
                raise self._damaged("it has another header")
            elif version > FORMAT_VERSION:
                raise CheckpointError(f"{self.path} was written by a newer firedamp. Upgrade to resume it.")
            stored = dict(database.execute("SELECT part, fingerprint FROM problem"))
        if changed := [part for part in problem if not matches(problem[part], str(stored.get(part)))]:
            raise self.mismatch(", ".join(changed))

    def mismatch(self, parts: str) -> CheckpointError:
        return CheckpointError(
            f"The checkpoint {self.path} belongs to another problem (different {parts}). "
            "Delete it or name another file."
        )

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path)) as database, database:
                database.execute("BEGIN")
                yield database
        except sqlite3.DatabaseError as error:
            cause = getattr(error, "sqlite_errorname", "")
            if cause.startswith(_DISK_FAILURES):
                raise OSError(f"Cannot save the checkpoint {self.path}: {error}. Free some space.") from error
            if cause.startswith(_ACCESS_FAILURES):
                raise CheckpointError(f"Cannot open the checkpoint {self.path}: {error}.") from error
            raise self._damaged(error) from error

    def _damaged(self, cause: object) -> CheckpointError:
        return CheckpointError(
            f"{self.path} is damaged or is not a firedamp checkpoint ({cause}). "
            "Delete it or move it away to start afresh."
        )

    def load(self) -> dict[Key, Outcome]:
        """The latest outcome of each trial."""
        with self._transaction() as database:
            rows = database.execute("SELECT * FROM trial ORDER BY rowid").fetchall()
        outcomes = {}
        try:
            for code, occurrence, value, error, *later_columns in rows:
                inequalities, equalities = (later_columns and json.loads(later_columns[0])) or ((), ())
                outcome = math.nan if error else float(value), error, tuple(inequalities), tuple(equalities)
                outcomes[np.array(json.loads(code), np.float64).tobytes(), occurrence] = outcome
        except (TypeError, ValueError) as damage:  # SQLite has no checksums, so a torn row can look whole to it
            raise self._damaged(damage) from damage
        return outcomes

    def add(self, outcomes: Mapping[Key, Outcome]) -> None:
        rows = [
            (json.dumps(np.frombuffer(code).tolist()), occurrence, value, error, json.dumps(constraints))
            for (code, occurrence), (value, error, *constraints) in outcomes.items()
        ]
        if rows:
            with self._transaction() as database:
                # Migrating only here leaves a file that is refused, or only read, as it was.
                if database.execute("PRAGMA user_version").fetchone()[0] < 2:
                    database.execute("ALTER TABLE trial ADD COLUMN constraints TEXT DEFAULT '[]'")
                    database.execute("PRAGMA user_version = 2")
                database.executemany("INSERT INTO trial VALUES (?, ?, ?, ?, ?)", rows)
