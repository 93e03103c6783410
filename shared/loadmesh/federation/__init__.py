"""The federated algorithms. Each is a loop of local sums, a global sum and an update, and does no I/O."""
