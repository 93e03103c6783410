"""What goes over the network: generated messages, tokens and TLS."""

# Both sides of every stream must speak the same.
PROTOCOL = 2
