"""How a time limit is shared between the search and the refit that follows it."""

import math
import time
from dataclasses import dataclass

_MOST_FOR_REFIT = 0.3
_MOST_FOR_REPORT = 0.05
_WRAP_UP = 0.025  # of the budget, for the blend, the test scores and logging the model


@dataclass
class Budget:
    """`start` is on the monotonic clock. `refit_seconds` is what the search expects its winner's refit to take."""

    seconds: float | None
    start: float
    refit_seconds: float = 0.0
    report_seconds: float = 0.0

    def left_to_search(self) -> float:
        if self.seconds is None:
            return math.inf
        reserve = min(self.refit_seconds, _MOST_FOR_REFIT * self.seconds) + _WRAP_UP * self.seconds
        reserve += min(self.report_seconds, _MOST_FOR_REPORT * self.seconds)
        return self.start + self.seconds - reserve - time.monotonic()

    def refit_deadline(self, share: float) -> float | None:
        """When a refit that may use `share` of the time left must stop. Fold models stand in after that."""
        if self.seconds is None:
            return None
        now = time.monotonic()
        return now + share * max(0.0, self.start + 1.04 * self.seconds + 2 - now)
