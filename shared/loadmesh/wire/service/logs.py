"""Service logs on stderr: text at a terminal, one JSON object a line elsewhere."""

import json
import logging
import sys
from datetime import UTC, datetime


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        entry |= {name: getattr(record, name) for name in ("site", "run", "attempt", "code") if hasattr(record, name)}
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry, ensure_ascii=False)


def start_logging(style: str) -> None:
    handler = logging.StreamHandler()
    text = style == "text" or (style == "auto" and sys.stderr.isatty())
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)-7s %(message)s") if text else JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("loadmesh", "loadmesh_node", "loadmesh_coordinator"):
        logging.getLogger(package).setLevel(logging.INFO)
    logging.captureWarnings(True)
    # Other commands print the compiler's notice bare.
    notices = logging.getLogger("loadmesh.compute")
    notices.handlers, notices.propagate = [], True
