"""The operator's HTTP API. Handlers are coroutines: they share the conductor's thread, and need no locks."""
