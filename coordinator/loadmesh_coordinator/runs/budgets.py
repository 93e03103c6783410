"""The coordinator's copy of each site's ledger, and whether a run will fit. Each node checks again for itself."""

import math
from collections.abc import Iterable, Mapping

from loadmesh.federation.stages import STAGES
from loadmesh.model.record import Model
from loadmesh.privacy.accounting import Epsilon, Terms, rho_for
from loadmesh.privacy.ledger import Charge, Ledger, Standing
from loadmesh_coordinator.roster import Contact
from loadmesh_coordinator.store import Store


class Budgets:
    def __init__(self, store: Store, contacts: Mapping[str, Contact]) -> None:
        self._store, self._contacts = store, contacts
        self._shown: dict[str, tuple[object, Standing]] = {}

    def terms(self, asked: Epsilon | None, fraction: float, sites: Iterable[str]) -> Terms:
        return Terms.of(asked, fraction, self.most(sites))

    def most(self, sites: Iterable[str]) -> float:
        """The highest ε that they all allow."""
        limits = (self._contacts[site].limits for site in sites if site in self._contacts)
        return min((each.most for each in limits if each), default=math.inf)

    def terms_to_join(self, model: Model, site: str) -> Terms:
        """A newcomer's sums are its own, so a lower limit than the founders' keeps nobody out."""
        terms = self.terms(model.settings.epsilon if model.privacy else "off", STAGES["assess"].fraction, [site])
        limits = self._contacts[site].limits
        return terms._replace(epsilon=min(terms.epsilon, limits.most)) if terms.epsilon and limits else terms

    def refusal(self, site: str, terms: Terms) -> str | None:
        """A site that has not been heard from gets the benefit of the doubt."""
        limits = self._contacts[site].limits if site in self._contacts else None
        return self._store.ledger(site).refusal(terms, limits, self._now) if limits else None

    def refusal_to_join(self, model: Model, site: str) -> str | None:
        code = self.refusal(site, self.terms_to_join(model, site))
        return "awaits_refit" if model.cohorts or code == "not_private" else code

    def share(self, terms: Terms, sites: Iterable[str]) -> float | None:
        """Of the smallest of their budgets."""
        budgets = [each.budget for site in sites if (each := self._contacts[site].limits) and each.budget != "off"]
        return round(terms.price / rho_for(min(budgets)), 4) if budgets and terms.epsilon else None

    def standing(self, site: str) -> Standing | None:
        """For showing. It is worked out again each hour, or with a new charge, as a ledger grows for ever."""
        if not (limits := self._contacts[site].limits):
            return None
        if self._shown.get(site, (None,))[0] != (key := (limits, self._now // 3600)):
            self._shown[site] = key, self._store.ledger(site).standing(limits, self._now)
        return self._shown[site][1]

    def charge(self, run: int, terms: Terms, keys: Mapping[str, bytes]) -> None:
        """In advance, so that a node that goes back to a backup finds it here."""
        for site, key in keys.items():
            self._save(site, self._store.ledger(site).charged(key, Charge.in_full(run, self._now, terms)))

    def hear(self, site: str) -> None:
        news = Ledger.model_validate_json(self._contacts[site].status.ledger)
        if (copy := self._store.ledger(site)) != (joined := copy.joined(news, other_is_the_sites=True)):
            self._save(site, joined)

    def _save(self, site: str, ledger: Ledger) -> None:
        self._shown.pop(site, None)
        self._store.save_ledger(site, ledger)

    @property
    def _now(self) -> float:
        return self._store.now().timestamp()
