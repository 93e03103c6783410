"""Stands in for systemctl where there is no systemd: starts and stops a unit's command, as the unit's user."""

import configparser
import contextlib
import os
import pwd
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil


def start(unit):
    file = configparser.ConfigParser()
    file.read_string(Path(f"/etc/systemd/system/{unit}.service").read_text())
    service = file["Service"]
    user = pwd.getpwnam(service["User"])
    folder = Path("/var/lib", service["StateDirectory"])
    folder.mkdir(int(service["StateDirectoryMode"], 8), exist_ok=True)
    os.chown(folder, user.pw_uid, user.pw_gid)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices, Path(f"/tmp/{unit}.log").open("a") as log:
        notices.bind(f"\0{unit}")
        process = subprocess.Popen(
            shlex.split(service["ExecStart"]),
            env={"HOME": user.pw_dir, "NOTIFY_SOCKET": f"@{unit}"},
            cwd="/",
            user=user.pw_uid,
            group=user.pw_gid,
            extra_groups=[],
            umask=0o022,
            stdout=log,
            stderr=log,
        )
        Path(f"/tmp/{unit}.pid").write_text(str(process.pid))
        if service["Type"] == "notify":
            notices.settimeout(300)
            assert notices.recv(64) == b"READY=1"


def stop(unit):
    pid_file = Path(f"/tmp/{unit}.pid")
    with contextlib.suppress(psutil.NoSuchProcess, FileNotFoundError):
        process = psutil.Process(int(pid_file.read_text()))
        process.terminate()
        # Its locks are held until its last thread is gone.
        while process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
            time.sleep(0.05)
    pid_file.unlink(missing_ok=True)


if __name__ == "__main__":
    *verb, name = sys.argv[1:]
    for action in {"enable --now": [start], "start": [start], "stop": [stop], "restart": [stop, start]}[" ".join(verb)]:
        action(name)
