"""The operator's service: membership, certificates, runs and the HTTP API."""
