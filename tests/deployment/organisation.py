"""An organisation's own CA, made with the `openssl` command as its staff would."""

import subprocess

AUTHORITY = "basicConstraints=critical,CA:TRUE,pathlen:0", "keyUsage=critical,keyCertSign"
_ELLIPTIC = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-384"


def openssl(folder, *arguments):
    return subprocess.run(["openssl", *map(str, arguments)], cwd=folder, capture_output=True, text=True, check=True)


def issue(folder, name, extensions=AUTHORITY, key=("-newkey", "rsa:2048"), days=400):
    """NAME.pem and NAME.key, signed by root.pem. With no `key` it is a renewal."""
    if not (folder / "root.pem").exists():
        root = "-subj", "/O=Utility/CN=Root", "-keyout", "root.key", "-out", "root.pem", "-addext", AUTHORITY[1]
        openssl(folder, "req", "-x509", "-noenc", "-days", 4000, *_ELLIPTIC, *root)
    keys = [*key, "-keyout", f"{name}.key"] if key else ["-key", f"{name}.key"]
    # Not the identifier that loadmesh would derive.
    stated = [part for one in (*extensions, "subjectKeyIdentifier=0102030405") for part in ("-addext", one)]
    signed = "-CA", "root.pem", "-CAkey", "root.key", "-days", days, "-out", f"{name}.pem"
    openssl(folder, "req", "-x509", "-noenc", "-subj", f"/O=Utility/CN={name}", *keys, *stated, *signed)
    return folder / f"{name}.pem", folder / f"{name}.key"
