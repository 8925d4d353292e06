import pytest

from firedamp.models.hybrid import recipes


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    """A fit trains twenty networks or more."""
    monkeypatch.setattr(recipes, "OURS", recipes.OURS._replace(steps=40))
