"""The site's own table of labels. A database that is away holds up neither the site nor a run."""

import logging

from loadmesh.analysis.label_table import write_label_table
from loadmesh.analysis.labels import Labels
from loadmesh.errors import LoadmeshError
from loadmesh_node.settings import NodeSettings

log = logging.getLogger(__name__)


class LabelSink:
    def __init__(self, settings: NodeSettings) -> None:
        self._url, self._table = settings.labels_database, settings.labels_table
        self._unwritten: tuple[str, Labels] | None = None

    def write(self, site: str, labels: Labels) -> None:
        self._unwritten = (site, labels) if self._url else None
        self.retry()

    def retry(self) -> None:
        if not (self._url and self._unwritten):
            return
        site, labels = self._unwritten
        try:
            write_label_table(self._url.get_secret_value(), self._table, site, labels.model.version, labels.columns())
            self._unwritten = None
        except LoadmeshError as error:
            log.error("%s It will be tried again.", error)
