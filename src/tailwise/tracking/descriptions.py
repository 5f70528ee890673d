"""What a model's version says of itself in the registry."""

from tailwise.data.dataset import Dataset
from tailwise.runtime.model import ClassModel, Model
from tailwise.search.finishing import Outcome
from tailwise.utils.escaping import as_code
from tailwise.utils.places import file_name
from tailwise.utils.wording import spoken

HEADING = "A tailwise model."
_LONGEST_DESCRIPTION = 5000  # characters, in the registry
_SPARE = 200
_MOST_MEMBERS = 10


def model_tags(model: Model) -> dict[str, str]:
    """What it predicts and, for classes, how it decides."""
    facts = {name: model.about.get(name) for name in ("task", "target", "metric")}
    if isinstance(model, ClassModel):
        facts |= {"positive_class": model.classes[model.decision.positive], "threshold": model.decision.threshold}
    return {f"tailwise.{name}": str(fact)[:250] for name, fact in facts.items() if fact is not None}


def _decision(model: ClassModel) -> str:
    decision = model.decision
    if decision.threshold is not None:
        rule = f"predicted from a probability of {decision.threshold:.4g} (the threshold)"
    else:
        rule = f"no threshold: the {'likeliest class' if decision.gains is None else 'best expected gain'} decides"
    return f"positive class: {repr(model.classes[decision.positive])[:200]}, {rule}"


def description(dataset: Dataset, outcome: Outcome, heading: str | None = None) -> str:
    """Markdown under the user's `heading`. The data's own text lies in an indented code block, where it stays text."""
    model, heading = outcome.model, headed(heading, HEADING)
    lines = [f"target: {model.about['target'][:200]!r} ({model.about['task']})"]
    if isinstance(model, ClassModel):
        lines.append(_decision(model))
    source = repr(file_name(dataset.source)[:200]) if dataset.source else "in memory"
    lines += [f"data: {source}, {len(dataset):,} rows, digest {dataset.digest[:12]}"]
    for rows, scores in (("validation", outcome.scores.validation), ("test", outcome.scores.test)):
        if scores:
            lines.append(f"{rows}: " + ", ".join(f"{name} {spoken(value, 4)}" for name, value in scores.items()))
    if "focus" in model.about:
        lines += ["", model.about["focus"]]
    if dataset.exposure:
        lines += ["", f"The prediction grows with the exposure {dataset.exposure[:200]!r}."]
    assert outcome.winner.ensemble is not None
    used = outcome.winner.ensemble.members
    lines += ["", f"design: trial {outcome.winner.number}, {spoken(outcome.latency_ms, 2)} ms a row"]
    lines += [f"  {weight:.2f} x {label[:100]}" for label, _, weight in used[:_MOST_MEMBERS]]
    if len(used) > _MOST_MEMBERS:
        lines.append(f"  and {len(used) - _MOST_MEMBERS} lighter members")
    lines += ["", "expected columns (any cell may be missing):"]
    room = _LONGEST_DESCRIPTION - _SPARE - len(heading) - len(as_code(lines))
    for at, column in enumerate(model.schema.columns):
        line = f"  {column.name!r}: {column.kind}"
        if (room := room - len(line) - 5) < 0:
            lines.append(f"  and {len(model.schema.columns) - at:,} more, all in the input example")
            break
        lines.append(line)
    return headed(heading, as_code(lines))


def headed(heading: str | None, facts: str) -> str:
    """The end of the facts gives way to the user's words, if the registry cannot hold both."""
    return (f"{heading}\n\n{facts}" if heading else facts)[:_LONGEST_DESCRIPTION]
