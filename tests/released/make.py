"""How 0.1.0.tar.xz was made: `python -m tests.released.make LOADMESH`, given that release's `loadmesh` command.

The archive is what users have on their disks, so it is never made again to suit a change. It holds:

- `models/KIND/`: a `model.json` and `run.json` from `cluster`, and the labels that `classify` gave with the model;
- `federation/`: a coordinator's state, `operator.json`, and each site's `state/` and `out/`, after two fits and a join;
- `answers.json`: what that coordinator's API said, its read-only token, and the hashes of the readings.

All is as the release wrote it, except that the reports are left out and the certificates have other dates.
The keys and tokens were made for this archive and guard nothing.
"""

import contextlib
import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import time
from datetime import datetime
from pathlib import Path

import httpx
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from tests.released.readings import FOUNDERS, NEWCOMER, SITES, write_all

ARCHIVE = Path(__file__).with_name("0.1.0.tar.xz")
# The readings that each kind of model is made from, those that it then labels, and its options.
MODELS = {
    "kmeans": ("town", "mixed", "--k 4"),
    "pso": ("town", "mixed", "--k 4 --solver pso"),
    "deg": ("town", "mixed", "--k 4 --solver deg"),
    "minmax": ("town", "mixed", "--k 4 --solver minmax"),
    "kkm-exact": ("town", "mixed", "--k 4 --solver kkm"),
    "kkm-trimmed": ("town", "mixed", "--k 4 --solver kkm --option form=trimmed"),
    "kkm-landmark": ("town", "mixed", "--k 4 --solver kkm --option form=landmark --option kernel=polynomial"),
    "own-settings": ("town", "mixed", "--profile day --weekend fri,sat --feature evening=18-23"),
    "raw": ("town", "mixed", "--k 4 --profile raw"),
    "by-day": ("plant", "plant", "--by day"),
    "table": ("table", "table", "--k 3"),
}
# This site's certificate has always run out, and the others' never do, so a test is the same on any date.
LAPSED = "chur"
_LONG_AGO, _NEVER = datetime(2000, 1, 1), datetime(9999, 12, 31)


def make_models(loadmesh, work):
    for kind, (fitted, labelled, options) in MODELS.items():
        made, kept = work / kind, work / "stored" / "models" / kind
        kept.mkdir(parents=True)
        subprocess.run([loadmesh, "cluster", f"data/{fitted}.csv", "--out", made, *options.split()], check=True)
        for name in ("model.json", "run.json"):
            shutil.copy(made / name, kept)
        classify = ["classify", kept / "model.json", f"data/{labelled}.csv", "--out", kept / "labels.csv"]
        subprocess.run([loadmesh, *classify], check=True)


def make_federation(loadmesh, home):
    """Returns the API's answers, and a read-only token."""
    home.mkdir()
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            process = stack.enter_context(subprocess.Popen([loadmesh, *map(str, arguments)]))
            stack.callback(process.terminate)
            return process

        def call(method, path, **body):
            return api.request(method, path, json=body or None).raise_for_status()

        def add(name, folder, data):
            token = call("POST", "/invitations", name=name).json()["token"]
            own = ["--state", folder / name / "state", "--out", folder / name / "out", "--listen", "127.0.0.1:0"]
            return start("node", "--token", token, "--data", f"data/{data}.csv", *own)

        def settle(count, version):
            def states():
                return [(node["state"], node["model_version"]) for node in call("GET", "/nodes").json()]

            _until(lambda: states() == [("ready", version)] * count)

        ports = [f"--{name}=127.0.0.1:{_free_port()}" for name in ("listen", "enrol-listen", "api-listen")]
        start("coordinator", "--state", home / "coordinator", "--credentials", home / "operator.json", *ports)
        _until((home / "operator.json").exists)
        operator = json.loads((home / "operator.json").read_text())
        headers = {"Authorization": f"Bearer {operator['token']}"}
        api = httpx.Client(base_url=f"{operator['url']}/api/v1", headers=headers, trust_env=False, timeout=60)

        add("olten", Path(), "town")
        for name in FOUNDERS:
            add(name, home, name)
        settle(4, 0)
        call("DELETE", "/nodes/olten")
        for version, k in enumerate((3, 4), 1):
            call("POST", "/runs", k=k)
            settle(3, version)
        add(NEWCOMER, home, NEWCOMER)
        settle(4, 3)
        call("POST", "/invitations", name="thun")
        call("PUT", "/links", topology="ring")
        reader = call("POST", "/tokens", label="auditor").json()["token"]
        paths = ["/nodes", "/invitations", "/tokens", "/links", "/runs", "/models", "/audit"]
        paths += [f"/models/{version}{part}" for version in (1, 2, 3) for part in ("", "/summary")]
        return {path: call("GET", path).json() for path in paths}, reader


def redate_certificates(home):
    """The release gives an authority 20 years and a node 825 days at most, from the day on which it runs."""
    with contextlib.closing(sqlite3.connect(home / "coordinator" / "coordinator.sqlite")) as database:
        settings = dict(database.execute("SELECT name, value FROM settings"))
        key = serialization.load_pem_private_key(settings["authority_key"].encode(), None)
        authority = _redated(settings["authority"], key, _NEVER)
        with database:
            database.execute("UPDATE settings SET value = ? WHERE name = 'authority'", (authority,))
    for name in SITES:
        path = home / name / "state" / "membership.json"
        membership = json.loads(path.read_text())
        own = _redated(membership["certificate"], key, datetime(2000, 4, 1) if name == LAPSED else _NEVER)
        path.write_text(json.dumps(membership | {"authority": authority, "certificate": own}, indent=1))


def _redated(pem, signer, end):
    old = x509.load_pem_x509_certificate(pem.encode())
    builder = x509.CertificateBuilder(old.issuer, old.subject, old.public_key(), old.serial_number, _LONG_AGO, end)
    for extension in old.extensions:
        builder = builder.add_extension(extension.value, extension.critical)
    return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def _until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.2)


def _anonymous(entry):
    entry.mtime, entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, 0, "", ""
    return None if entry.name.endswith(".html") else entry


def main(loadmesh):
    # Every path that the release is given is relative, so none of this machine's can get into what it stores.
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        stored = Path("stored")
        stored.mkdir()
        readings = write_all(Path("data"))
        api, reader = make_federation(loadmesh, stored / "federation")
        redate_certificates(stored / "federation")
        make_models(loadmesh, Path())
        (stored / "answers.json").write_text(json.dumps({"api": api, "reader": reader, "readings": readings}))
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            for part in sorted(stored.iterdir()):
                archive.add(part, part.name, filter=_anonymous)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
