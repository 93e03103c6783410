"""The production conductor, agents and sums over an in-memory network, on a virtual clock. A seed replays a run."""
