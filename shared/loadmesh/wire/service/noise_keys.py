"""Where an attempt's noise comes from. A node's is fresh every time.

A simulation must be repeatable, so it keys its noise by a secret and by all that the attempt's sums depend on. The
same noise then only ever meets the same numbers.
"""

import hashlib
import hmac
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from loadmesh.arrays import in_parts
from loadmesh.federation.customers import Customers
from loadmesh.wire.v1 import control_pb2 as pb

_RELEASE = version("loadmesh")


class NoiseKeys(NamedTuple):
    random_bytes: Callable[[int], bytes]
    secret: bytes | None = None

    def mark(self, site: Customers) -> bytes:
        """Changes with any of the site's rows."""
        if not self.secret:
            return b""
        mark = hmac.new(self.secret, digestmod="sha256")
        if site.year:
            mark.update(repr(site.year[1:]).encode())
        arrays: list[Any] = [*(part.values for part in site.profiles), site.prior, site.baseline]
        for array in [*arrays, *(site.year or ())[:1]]:
            own = hashlib.sha256()
            for rows in () if array is None else in_parts(array):
                own.update(np.ascontiguousarray(array[rows]).data)
            mark.update(own.digest())
        return mark.digest()

    def key(self, site: str, request: pb.Attempt, plan: pb.Plan) -> bytes:
        if not self.secret:
            return self.random_bytes(32)
        given = [
            _RELEASE,
            request.stage,
            request.settings,
            request.model,
            request.epsilon,
            request.by_size,
            plan.enrolled,
        ]
        members = [(member.site, member.rows_mark) for member in plan.members]
        return hmac.digest(
            self.secret, repr([site, given, members, plan.leader, plan.resume, plan.salt]).encode(), "sha256"
        )
