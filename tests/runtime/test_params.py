"""One entry in the table of params makes a flag, a place in the signature and a checked argument of `predict`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import post_json, predictions, serving

from tailwise import InputError
from tailwise.cli import build_parser
from tailwise.cli.output import given_params
from tailwise.runtime import model as model_module
from tailwise.runtime import storage
from tailwise.runtime.params import PARAMS, QUANTILES
from tailwise.tracking import flavor

KEPT = Path(__file__).with_name("kept") / "regression-1.zip"

# What a maintainer would add to runtime/ for a param that is a list of texts.
ADDITION = """
PARAMS["marks"] = MARKS = Param("marks", str, "", "like a:b", lambda text: ":" in text, True, ("mark_{}",))
_old_defaults, _old_answer = RegressionModel.defaults, RegressionModel._answer
RegressionModel.defaults = lambda self: _old_defaults(self) | _defaults(MARKS)
RegressionModel._answer = lambda self, X, params: _old_answer(self, X, params) | _named(
    MARKS, params, (np.full(len(X), len(text)) for text in params["marks"])
)
"""


def test_a_param_of_text_type_gets_a_flag_and_reaches_a_served_model(tmp_path, monkeypatch):
    changed = shutil.copytree(Path(flavor.runtime.__file__).parent, tmp_path / "runtime")
    with (changed / "model.py").open("a") as file:
        file.write(ADDITION)
    monkeypatch.setattr(flavor.runtime, "__file__", str(changed / "__init__.py"))
    monkeypatch.setitem(PARAMS, "marks", None)
    for name in ("defaults", "_answer"):  # so that they are put back
        monkeypatch.setattr(model_module.RegressionModel, name, getattr(model_module.RegressionModel, name))
    exec(ADDITION, dict(vars(model_module)))

    params = given_params(build_parser().parse_args(["predict", "m", "d", "--marks", "1:2,500:3000", "--focus=0"]))
    assert params == {"marks": ["1:2", "500:3000"], "focus": 0}
    flavor.save_model(storage.load(KEPT), tmp_path / "model")
    rows = pd.DataFrame(json.loads(KEPT.with_suffix(".json").read_text())["rows"])
    with serving(str(tmp_path / "model"), "local") as url:
        served, plain = (predictions(post_json(url, rows, **asked)) for asked in (params, {}))
        refused = post_json(url, rows, marks=["500"])
    assert served.drop(columns="prediction").iloc[0].to_dict() == {"mark_1:2": 3, "mark_500:3000": 8}
    assert list(plain) == ["prediction"]
    assert (refused.status_code, "marks must be like a:b" in refused.text) == (400, True)


@pytest.mark.parametrize("given", [0.5, [0.5], (0.5,), [[0.5]], np.array([0.5]), np.float32(0.5), pd.Series([0.5])])
def test_a_list_may_come_in_any_container(given):
    assert QUANTILES.columns(QUANTILES.read(given)) == ["quantile_0.5"]


@pytest.mark.parametrize("name", [name for name, param in PARAMS.items() if not param.by_row])
@pytest.mark.parametrize("given", ["much", float("nan"), [None], np.array([[7, np.inf]])])
def test_a_value_of_the_wrong_kind_is_refused_by_name(name, given):
    with pytest.raises(InputError, match=f"^{name} must be "):
        PARAMS[name].read(given)
