"""Writing a model.json. Apart from the record, which the algorithms import and which touches no file."""

from pathlib import Path

from loadmesh.files import write_text
from loadmesh.model.record import Model


def save_model(model: Model, path: Path) -> None:
    write_text(path, model.model_dump_json(indent=1), private=model.site_only)
