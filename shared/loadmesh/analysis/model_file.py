"""The model as users hold it: the stored record, which can also open, save and apply itself."""

from pathlib import Path
from typing import Any, Self

from loadmesh.analysis.labels import Labels, classify
from loadmesh.errors import InputError
from loadmesh.model import record
from loadmesh.model.saving import save_model


class Model(record.Model):
    @classmethod
    def load(cls, path: str | Path) -> Self:
        advice = "Give the path of a model.json."
        try:
            return cls.parse(Path(path).read_bytes(), path, advice)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. {advice}") from None

    def save(self, path: str | Path) -> None:
        save_model(self, Path(path))

    def classify(self, data: Any, **reading: Any) -> Labels:
        """Label the customers in `data`: a `Load`, or whatever `loadmesh.read` takes, with its options."""
        return classify(self, data, **reading)
