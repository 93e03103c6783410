import subprocess
import sys

import pytest

from loadmesh.errors import InputError
from loadmesh.readings.sources.paths import files, fingerprint, redacted, site_name
from tests.readings.samples import save


@pytest.mark.parametrize(
    ("data", "name"),
    [
        ("data/north.2024.CSV.gz", "north.2024"),
        ("data/north/*.parquet", "north"),
        ("data/north/**/part-?.csv", "north"),
        ("postgresql://me:p/w@db:5432/north?sslmode=require", "north"),
        ("sqlite:///data/north.db", "north"),
    ],
)
def test_a_site_is_named_after_its_data(data, name):
    assert site_name(data) == name


@pytest.mark.parametrize(
    "url", ["postgresql://me:hun@te/r2@db/x", "postgresql://db/x?password=hunter2", "host=db password = hunter2"]
)
def test_no_part_of_a_password_is_shown(url):
    assert "hun" not in redacted(url) and "r2" not in redacted(url) and "db" in redacted(url)


def test_a_fingerprint_changes_with_the_files(tmp_path):
    seen = []
    for name, text in (("a.csv", "1"), ("a.csv", "22"), ("sub/b.csv", "1"), ("picture.png", "1")):
        save(tmp_path / name, [text])
        seen.append(fingerprint(str(tmp_path)))
    assert len(set(seen)) == 3 and seen[-1] == seen[-2]
    assert fingerprint("sqlite:///a.db") is None


@pytest.mark.parametrize(
    ("name", "cause"), [("a.csv", "no such file"), ("*.csv", "no file matches"), ("", "no data files")]
)
def test_missing_data_is_named(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        files(str(tmp_path / name))


def test_a_linked_subfolder_is_read_once(tmp_path):
    for name in ("site/a.csv", "share/b.csv"):
        save(tmp_path / name, ["1"])
    (tmp_path / "site" / "more").symlink_to(tmp_path / "share")
    (tmp_path / "share" / "back").symlink_to(tmp_path / "site")
    save(tmp_path / "other-site" / "c.csv", ["1"])
    (tmp_path / "site" / "up").symlink_to(tmp_path)
    assert [file.name for file in files(str(tmp_path / "site"))] == ["a.csv", "b.csv"]


@pytest.mark.parametrize("name", ["b.csv", "march"])
def test_a_broken_link_is_not_passed_over(tmp_path, name):
    save(tmp_path / "a.csv", ["1"])
    (tmp_path / name).symlink_to(tmp_path / "unmounted" / name)
    with pytest.raises(InputError, match=f"{name} is a broken link"):
        files(str(tmp_path))


def test_a_subfolder_that_cannot_be_opened_is_not_passed_over(tmp_path):
    for name in ("a.csv", "march/b.csv"):
        save(tmp_path / name, ["1"])
    (tmp_path / "march").chmod(0)
    # Root may open anything, so the child gives that up once it has imported the code.
    script = "import os, loadmesh.readings.sources.paths as s; os.getuid() or os.setuid(65534); s.files('.')"
    tmp_path.chmod(0o755)
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    (tmp_path / "march").chmod(0o755)
    assert "InputError: ./march: Permission denied" in done.stderr
