"""Files and databases in, cleaned load for each meter out. `reader.read` is the way in."""
