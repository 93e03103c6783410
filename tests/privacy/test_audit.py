"""The quick form of the audit. `python -m benchmarks.privacy` has the long one, at the default ε."""

import pytest

from loadmesh.privacy.accounting import rho_for
from tests.privacy.audit import BUGS, audit

# A large ε needs fewer runs to measure.
EPSILON = 30


def test_the_measured_loss_is_within_the_claim():
    found = audit(EPSILON, 100)
    assert found.least_rho <= rho_for(EPSILON) < 4 * found.rho


@pytest.mark.parametrize("bug", list(BUGS)[1:])
def test_the_audit_catches_a_planted_bug(bug):
    assert audit(EPSILON, 100 if bug == "half the noise" else 40, bug).least_rho > rho_for(EPSILON)
