"""A command's output folder gets a whole result or nothing."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from loadmesh.errors import InputError
from loadmesh.files import replacing, write_text
from loadmesh.model.record import Model
from loadmesh.model.run_summary import RunSummary
from loadmesh.model.saving import save_model


@contextlib.contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Yield an empty folder whose files go into `out` if all goes well. Files of the user's there are left alone."""
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"--out {out}: {nearest} is not a folder that can be written to. Choose another.")
    with tempfile.TemporaryDirectory(prefix="loadmesh-") as name:
        stage = Path(name)
        yield stage
        # run.json goes first and comes back last, so a folder that has one holds one whole result.
        (out / "run.json").unlink(missing_ok=True)
        for earlier in out.glob("sites/*/model.json"):
            if not (stage / earlier.relative_to(out)).exists():
                from loadmesh.report.site_files import SITE_FILES

                # Beside the new model it would pass for a part of this result.
                (aside := out / "earlier-sites" / earlier.parent.name).mkdir(parents=True, exist_ok=True)
                for file in filter(Path.exists, map(earlier.with_name, SITE_FILES)):
                    file.replace(aside / file.name)
                with contextlib.suppress(OSError):
                    earlier.parent.rmdir()

        def move(path: Path) -> None:
            private = not path.stat().st_mode & 0o077
            with path.open("rb") as source, replacing(out / path.relative_to(stage), private=private) as target:
                shutil.copyfileobj(source, target)

        files, last = set(filter(Path.is_file, stage.rglob("*"))), {stage / "run.json"}
        # Each file waits for the disk, and several can do so at once.
        with ThreadPoolExecutor(8) as pool:
            for some in (files - last, files & last):
                list(pool.map(move, some))


def write_result(folder: Path, model: Model, summary: RunSummary, report: str) -> None:
    save_model(model, folder / "model.json")
    write_text(folder / "report.html", report)
    write_text(folder / "run.json", summary.model_dump_json(indent=1))
