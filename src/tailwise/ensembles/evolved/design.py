"""The choices in an evolved ensemble, checked, and the members that they come to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tailwise.components.balancers import BALANCERS
from tailwise.components.pools import as_pool
from tailwise.components.training import Learner
from tailwise.ensembles.columns import Plan
from tailwise.ensembles.evolved.weightings import VOTE_WEIGHTINGS, Voting
from tailwise.parts.kinds import Member
from tailwise.parts.runner import Runner, Steps
from tailwise.runtime.layers import HardVote
from tailwise.utils.checks import one_of, share, whole_number, yes_or_no


@dataclass(frozen=True)
class EvolvedDesign:
    """All the choices in an evolved ensemble. `EvolvedClassifier` describes them."""

    pool: tuple[Learner, ...]
    bootstraps: int
    balancing: str
    levels: tuple[int | None, ...]
    voting: Voting


def evolved_design(choices: Mapping[str, Any]) -> EvolvedDesign:
    """Check the user's choices, and turn names into components."""
    given = choices["level"]
    levels = given if isinstance(given, Sequence) and not isinstance(given, str) and given else [given]
    sizes = {name: choices[name] for name in ("population", "generations") if choices.get(name) is not None}
    return EvolvedDesign(
        pool=tuple(replace(learner, max_rows=choices.get("max_rows")) for learner in as_pool(choices["pool"])),
        bootstraps=whole_number(choices["bootstraps"], "bootstraps", 0),
        balancing=one_of(BALANCERS, choices["balancing"] or "none", "balancing"),
        levels=tuple(None if at == "even" else whole_number(at, "level, unless 'even',", 0) for at in levels),
        voting=Voting(
            weighting=one_of(VOTE_WEIGHTINGS, choices["weighting"], "weighting"),
            hard=one_of(("soft", "hard"), choices["voting"], "voting") == "hard",
            thinning=share(choices["thinning"], "thinning"),
            guard=yes_or_no(choices["guard"], "guard"),
            tune=yes_or_no(choices["calibrate"], "calibrate"),
            **{name: whole_number(size, name, 2) for name, size in sizes.items()},
        ),
    )


@dataclass(frozen=True)
class Voter:
    """The recipe of one member."""

    learner: Learner
    balancing: str
    level: int | None
    bootstrap: int | None
    hard: bool

    @property
    def name(self) -> str:
        balancing = "" if self.balancing == "none" else f".{self.balancing}{self.level or ''}"
        return self.learner.name + balancing + ("" if self.bootstrap is None else f".{self.bootstrap + 1}")

    @property
    def label(self) -> str:
        words = [self.learner.label]
        if self.balancing != "none":
            words.append(f"{self.balancing} {self.level or 'to even'}")
        if self.bootstrap is not None:
            words.append(f"bootstrap {self.bootstrap + 1}")
        return ", ".join(words)

    def plan(self, runner: Runner, fold: int) -> Steps[Plan | None]:
        yield from ()
        return HardVote([self.part(fold)]) if self.hard else self.part(fold)

    def part(self, fold: int) -> Member:
        return Member(fold, self.learner, self.balancing, self.level, self.bootstrap)


def voters_of(learner: Learner, design: EvolvedDesign) -> list[Voter]:
    balanced = [("none", None) if level == 0 else (design.balancing, level) for level in design.levels]
    return [
        Voter(learner, balancing, level, bootstrap, design.voting.hard)
        for balancing, level in ([("none", None)] if design.balancing == "none" else balanced)
        for bootstrap in range(design.bootstraps) or [None]
    ]
