"""A damaged state is named and left as it is, or has lost nothing."""

import random
from contextlib import closing
from datetime import UTC, datetime

import pytest

from loadmesh.errors import InputError
from loadmesh_coordinator.records import Event, Member, Run, RunRequest
from loadmesh_coordinator.store import Store

NOW = datetime(2030, 1, 1, tzinfo=UTC)
PAGE = 4096


def contents(path):
    with closing(Store(path, lambda: NOW)) as store:
        return store.members(), store.runs(10), store.audit_log(10)


@pytest.fixture
def path(tmp_path):
    with closing(Store(path := tmp_path / "coordinator.sqlite", lambda: NOW)) as store:
        store.save_member(Member(name="bern", key_id="1", founder=True, enrolled_at=NOW))
        events = [Event(time=NOW, text=f"event {number}") for number in range(300)]
        store.save_run(Run(id=1, kind="fit", request=RunRequest(), created_at=NOW, events=events))
        store.audit("admin", "invited", "bern")
    return path


def assert_refused(path, damaged):
    path.write_bytes(damaged)
    with pytest.raises(InputError, match=r"coordinator\.sqlite is damaged .* Restore it from a backup"):
        contents(path)
    assert path.read_bytes() == damaged


def test_a_file_cut_short_anywhere_is_refused(path):
    whole = path.read_bytes()
    for length in (0, 1, 100, 600, *range(PAGE, len(whole), PAGE), len(whole) - PAGE + 100):
        assert_refused(path, whole[:length])


def test_a_log_without_its_file_founds_nothing(path):
    path.rename(f"{path}-wal")
    with pytest.raises(InputError, match="only its write-ahead log is left"):
        contents(path)
    assert not path.exists()


@pytest.mark.parametrize("fill", [bytes, random.Random(0).randbytes], ids=["zeros", "noise"])
def test_any_overwritten_page_is_refused(path, fill):
    whole = path.read_bytes()
    for start in range(0, len(whole), PAGE):
        assert_refused(path, whole[:start] + fill(PAGE) + whole[start + PAGE :])


def test_a_member_saved_again_keeps_its_place(path):
    with closing(Store(path, lambda: NOW)) as store:
        store.save_member(Member(name="chur", key_id="0", founder=True, enrolled_at=NOW))
        store.save_member(Member(name="bern", key_id="1", founder=False, enrolled_at=NOW))
    assert [(member.name, member.founder) for member in contents(path)[0]] == [("bern", False), ("chur", True)]
