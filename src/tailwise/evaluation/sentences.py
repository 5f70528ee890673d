"""A gain, with its interval, in words."""

from dataclasses import dataclass

from tailwise.utils.wording import spoken

_RELATIONS = {"better": "beats", "worse": "loses to", "within noise": "is within noise of"}


@dataclass(frozen=True)
class Criterion:
    """What two models are compared on. A `relative` gain is a share of the other model's loss."""

    opening: str
    score: str
    greater_is_better: bool = False
    relative: bool = True

    def in_words(self, name: str, against: str, value: float, low: float, high: float, verdict: str) -> str:
        if verdict == "unknown":
            return f"{self.opening}, {name} cannot be compared with {against} on these rows."
        if verdict == "the same":
            return f"{self.opening}, {name} scores the same as {against}."
        change, start, end = map(self._change, (value, low, high))
        return (
            f"{self.opening}, {name} {_RELATIONS[verdict]} {against}: its {self.score} is {change} ({start} to {end})."
        )

    def _change(self, gain: float) -> str:
        size = abs(gain)
        amount = f"{size:,.1%}" if self.relative else f"{size:.3f}" if 0.001 <= size < 1 else spoken(size)
        return f"{amount} {'higher' if (gain >= 0) == self.greater_is_better else 'lower'}"
