"""A site that approves by hand: the node leaves a request in its state folder, and a command leaves the answer."""

import asyncio
import hashlib
from collections.abc import Callable
from pathlib import Path

from loadmesh.errors import LoadmeshError
from loadmesh.federation.stages import STAGES
from loadmesh.files import write_text
from loadmesh.model.fit_settings import FitSettings
from loadmesh.privacy.accounting import epsilon_for
from loadmesh.privacy.ledger import Standing
from loadmesh.stored import Versioned
from loadmesh_node.task import Task

_POLL_SECONDS = 0.25


class Request(Versioned):
    run: int
    stage: str
    asks: str
    settings: FitSettings
    most_epsilon: float | None
    most_rho: float
    standing: Standing

    @property
    def mark(self) -> str:
        """An answer holds for every attempt on the same terms, and for no others."""
        return hashlib.sha256(self.model_dump_json(exclude={"standing"}).encode()).hexdigest()[:16]


class Consent:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / "request.json"
        self._answers: dict[str, bool] = {}

    def waiting(self) -> Request | None:
        return Request.parse(self._path.read_bytes(), self._path) if self._path.exists() else None

    def answer(self, request: Request, yes: bool) -> None:
        write_text(self._folder / f"answer-{request.mark}", "yes" if yes else "no")

    def withdraw(self) -> None:
        for path in (self._path, *self._folder.glob("answer-*")):
            path.unlink(missing_ok=True)

    async def ask(self, task: Task, standing: Standing, asking: Callable[[], None]) -> None:
        request = Request(
            run=task.run,
            stage=task.stage,
            asks=STAGES[task.stage].asks,
            settings=task.settings,
            most_epsilon=task.terms.epsilon and round(epsilon_for(task.terms.price), 2),
            most_rho=task.terms.price,
            standing=standing,
        )
        if request.mark not in self._answers:
            answer = self._folder / f"answer-{request.mark}"
            write_text(self._path, request.model_dump_json(indent=1))
            asking()
            try:
                while not answer.exists():
                    await asyncio.sleep(_POLL_SECONDS)
                self._answers = {request.mark: answer.read_text() == "yes"}
            finally:
                self._path.unlink(missing_ok=True)
            self.withdraw()
        if not self._answers[request.mark]:
            raise LoadmeshError(f"This site declined run {task.run}.", code="declined")
