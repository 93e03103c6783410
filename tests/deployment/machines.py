"""A network namespace with a root folder and host name of its own: as near to a machine as a process gets.

It sees this machine's programs and the checkout read-only, and nothing else of it.
"""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from loadmesh_node.preload import preload
from tests.data import ROOT
from tests.services import PATIENCE

PROGRAMS = Path(sys.executable).parent
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_SYSTEM = "/usr /bin /sbin /lib /lib64 /etc/ld.so.cache /etc/pam.d /etc/security /dev/null /dev/urandom"


class Machine:
    """`names` maps the host names that resolve to addresses."""

    def __init__(self, network, host, root, names):
        self.root = root
        self._enter = network.command(host)
        self._host = host
        self._mounts = []
        for folder in ("proc", "run", "tmp", "root", "home", "etc", "opt", "var/lib"):
            (root / folder).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        self.write("/etc/passwd", "root:x:0:0::/root:/bin/sh\n")
        self.write("/etc/group", "root:x:0:\n")
        self.write("/etc/hosts", "".join(f"{ip} {name}\n" for name, ip in (names | {"localhost": "127.0.0.1"}).items()))
        self.write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n")
        # Not the checkout itself, whose mode may shut other users out.
        code = [ROOT / part for part in ("node", "coordinator", "cli", "tests")]
        for path in map(Path, [*_SYSTEM.split(), sys.base_prefix, sys.prefix, *code]):
            if path.exists():
                self.mount(path, path, read_only=True)
        self.mount(_library(root.parent), ROOT / "shared")

    def path(self, inside):
        return self.root / Path(inside).relative_to("/")

    def write(self, inside, text):
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        self.path(inside).write_text(text)

    def mount(self, source, inside, *, read_only=False):
        target = self.path(inside)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.mkdir(exist_ok=True) if source.is_dir() else target.touch()
        self._mounts.append(["mount", "--bind", *(["-o", "ro"] if read_only else []), source, target])

    def command(self, *, folder="/"):
        """The start of a command line that becomes a program here. Its mounts end with it."""
        steps = [
            *self._mounts,
            ["mount", "-t", "proc", "proc", self.path("/proc")],
            ["hostname", self._host],
        ]
        script = "".join(f"{shlex.join(map(str, step))}\n" for step in steps) + 'exec "$@"'
        private = ["unshare", "--mount", "--uts", "sh", "-ec", script, "-"]
        return [*self._enter, *private, "chroot", str(self.root), "env", "--chdir", folder]

    def shell(self, script, env, *, folder="/"):
        command = [*self.command(folder=folder), "sh", "-ec", script]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
        return done.stdout


def _library(folder):
    """A copy whose caches any user can write to, which numba requires. It spares every machine the compiling."""
    copy = folder / "library"
    if not copy.exists():
        preload(["kmeans"])
        # Other tests may be writing there. These are the names that numba and Python use until a file is whole.
        shutil.copytree(ROOT / "shared", copy, ignore=shutil.ignore_patterns("*.tmp*", "*.pyc.*"))
        for cache in copy.rglob("__pycache__"):
            cache.chmod(0o777)
    return copy
