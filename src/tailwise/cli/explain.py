"""`tailwise explain`."""

import argparse
from typing import Any

from tailwise.cli.output import given, print_json
from tailwise.data.streaming import read_blocks
from tailwise.ensembles.explanation import explain
from tailwise.files.options import ReadOptions
from tailwise.runtime.errors import InputError
from tailwise.tracking.flavor import load_model
from tailwise.utils.checks import whole_number
from tailwise.utils.notes import count, print_notes
from tailwise.utils.wording import figure


def run(arguments: argparse.Namespace) -> None:
    row, seen = whole_number(arguments.row, "--row", 0), 0
    model = load_model(arguments.model_uri)
    options = ReadOptions(**given(arguments, ReadOptions))
    for block in read_blocks(arguments.data, model.schema, options, exposure=model.about.get("exposure")):
        if row < seen + len(block.X):
            print_notes(block.notes)
            explanation = explain(model, block.X[[row - seen]])
            break
        seen += len(block.X)
    else:
        raise InputError(f"There is no row {row}: the file has {count(seen, 'row')}, and --row counts from 0.")
    if arguments.json:
        print_json(explanation)
    else:
        print("\n".join(_lines(explanation)))


def _lines(explanation: dict[str, Any]) -> list[str]:
    if "positive" in explanation:
        positive, threshold = explanation["positive"], explanation["threshold"]
        cut = "" if threshold is None else f", against a threshold of {figure(threshold)}"
        lines = [f"Prediction: {explanation['prediction']!r}"]
        lines += [f"The probability of {positive!r} is {figure(explanation[f'probability_{positive}'])}{cut}."]
        lines += ["", "The members' votes for it, before calibration:"]
    else:
        lines = [f"Prediction: {figure(explanation['prediction'], 5)}"]
        if "bins" in explanation:
            lines += ["", "Where the target is likely to lie:", *(f"  {_chance(at)}" for at in explanation["bins"])]
        lines += ["", f"What the members said, for a weighted mean of {figure(explanation['mean'], 5)}:"]
    for member in explanation["members"]:
        lines.append(f"  {member['weight']:5.0%} x {figure(member['answer'], 5):<11} {member['member']}")
        for bin_ in member.get("bins", ()):
            lines.append(f"{'':10}{_chance(bin_):<40} its expert says {figure(bin_['expert'], 5)}")
    return lines


def _chance(bin_: dict[str, Any]) -> str:
    bounds = [f"{key.replace('_', ' ')} {figure(bin_[key], 5)}" for key in ("above", "up_to") if bin_[key] is not None]
    return f"{bin_['probability']:6.1%}  {', '.join(bounds)}"
