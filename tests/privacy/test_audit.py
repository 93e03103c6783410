"""The quick form of the audit. `python -m benchmarks.privacy` has the long one."""

import pytest

from loadmesh.privacy.accounting import rho_for
from tests.privacy.audit import BUGS, audit

EPSILON = 4


def test_the_measured_loss_is_within_the_claim():
    found = audit(EPSILON, 60)
    assert found.least_rho <= rho_for(EPSILON) < 4 * found.rho


@pytest.mark.parametrize("bug", list(BUGS)[1:])
def test_the_audit_catches_a_planted_bug(bug):
    assert audit(EPSILON, 40, bug).least_rho > rho_for(EPSILON)
