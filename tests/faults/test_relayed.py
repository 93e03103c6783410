"""`python -m benchmarks.network` plays many more schedules."""

from tests.simulator.relayed import RelayedWorld, play


def test_with_relayed_links_every_schedule_ends_with_one_right_model_or_a_clear_failure():
    faults, states = set(), set()
    for seed in range(30):
        print(f"seed {seed}")
        outcome = play(seed)
        faults |= {kind for _, kind, _ in outcome.faults}
        states |= {run.state for run in outcome.runs}
    assert states == {"done", "failed"} and "crash_coordinator" in faults and RelayedWorld.carried > 1000
