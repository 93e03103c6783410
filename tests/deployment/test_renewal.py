"""Certificates that live for seconds."""

import json
from datetime import UTC, datetime, timedelta

from cryptography import x509

from tests.services import Deployment, environment, until

LIFE = timedelta(seconds=9)


def expiry(federation, site):
    saved = json.loads((federation.folder / site / "state" / "membership.json").read_text())
    return x509.load_pem_x509_certificate(saved["certificate"].encode()).not_valid_after_utc


def test_certificates_renew_with_no_restart_and_after_running_out(tmp_path):
    env = environment(LOADMESH_CERTIFICATE_DAYS=str(LIFE / timedelta(days=1)))
    with Deployment(tmp_path, env=env) as federation:
        for name in ("basel", "bern", "chur"):
            federation.add(name)
        federation.settle()
        # bern both dials and is dialled, on the certificates that it renews while it runs.
        assert federation.nodes["chur"].stop() == 0
        last = max(expiry(federation, name) for name in federation.nodes)
        until(lambda: datetime.now(UTC) > last + timedelta(seconds=1))
        federation.nodes["chur"].start()
        federation.settle()
        until(lambda: all(expiry(federation, name) > last for name in federation.nodes))

        # The nodes renew once more, for long, so that the run does not race a certificate's last seconds.
        assert federation.coordinator.stop() == 0
        federation.coordinator.env = environment()
        federation.coordinator.start()
        federation.wait_for_api()
        until(lambda: all(expiry(federation, name) > last + timedelta(days=1) for name in federation.nodes))
        federation.settle()
        run = federation.run()
        assert (run["state"], run["missing"], run["cut"], len(run["links"])) == ("done", {}, [], 3)
        renewals = {e["actor"] for e in federation.get("/audit") if e["action"] == "renewed its certificate"}
        assert renewals == {"node basel", "node bern", "node chur"}
