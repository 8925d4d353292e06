"""Outputs are replaced together or not at all. Windows' locks are played by a PermissionError."""

import itertools
from pathlib import Path

import pytest

from firedamp._files import replacing

OLD = {"model": "old", "results": "old", "report": "old"}


@pytest.fixture
def folder(tmp_path):
    for name, text in OLD.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write_new(folder):
    with replacing(folder / "model", folder / "extra", folder / "results", removing=[folder / "report"]) as drafts:
        for draft in drafts:
            draft.write_text("new")


def test_new_files_replace_the_old_and_nothing_else_is_left(folder):
    write_new(folder)
    assert contents(folder) == {"model": "new", "extra": "new", "results": "new"}


@pytest.mark.parametrize("failing_move", range(6))
def test_a_failure_at_any_move_leaves_the_old_files(folder, monkeypatch, failing_move):
    moves, replace = itertools.count(), Path.replace

    def replace_or_fail(source, target):
        visible = {text for name, text in contents(folder).items() if not name.startswith(".")}
        assert visible != {"old", "new"}
        if next(moves) == failing_move:
            raise PermissionError(target)
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_or_fail)
    with pytest.raises(PermissionError):
        write_new(folder)
    assert contents(folder) == OLD


def test_an_output_that_is_open_in_excel_is_refused_before_the_work(command, tmp_path, monkeypatch):
    locked, open_file = tmp_path / "results.json", Path.open
    locked.touch()

    def open_unless_locked(path, mode="r", *args, **options):
        if path == locked and mode not in ("r", "rb"):
            raise PermissionError(path)
        return open_file(path, mode, *args, **options)

    monkeypatch.setattr(Path, "open", open_unless_locked)
    (tmp_path / "empty.csv").touch()
    assert command("regress", tmp_path / "empty.csv", "--target", "gas", "--out", tmp_path).refused("Excel", "Close it")
    assert command("predict", tmp_path / "none", tmp_path / "empty.csv", "--out", locked).refused("Excel", "Close it")
