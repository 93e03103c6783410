"""The operator's console: static files that call the public API from the browser."""
