"""`tailwise evaluate`."""

import argparse

import numpy as np

from tailwise.cli.output import given, print_json, score_table
from tailwise.data.dataset import Dataset
from tailwise.data.loading import load_like
from tailwise.data.notes import print_notes
from tailwise.data.options import DataOptions
from tailwise.metrics.classes import class_scores
from tailwise.metrics.objectives import regression_scores
from tailwise.metrics.relevance import Relevance
from tailwise.runtime.model import ClassModel
from tailwise.tracking.flavor import load_model


def run(arguments: argparse.Namespace) -> None:
    model = load_model(arguments.model_uri)
    classes = np.array(model.classes) if isinstance(model, ClassModel) else None
    no_rows = np.empty((0, len(model.schema.cardinalities)))
    about = model.about
    trained_on = Dataset(model.schema, no_rows, np.empty(0), about["task"], classes, about["target"], np.empty(0))
    rows = load_like(arguments.data, trained_on, DataOptions(**given(arguments, DataOptions)))
    if isinstance(model, ClassModel):
        probabilities = model.probabilities(rows.X)
        chosen = model.decision.choose(probabilities)
        scores = class_scores(rows.y, probabilities, chosen, model.decision.positive, rows.weight)
    else:
        # The relevance of the training targets, so that SERA is the one that the model was scored by.
        relevance = Relevance.from_dict(about["relevance"])
        scores = regression_scores(
            rows.y, model.answer(rows.X, focus=arguments.focus)["prediction"], relevance, rows.weight
        )
    print_notes(rows.notes)
    if arguments.json:
        print_json({"task": rows.task, "rows": len(rows), "metrics": scores, "notes": rows.notes})
    else:
        print(score_table({f"{len(rows):,} rows": scores}))
