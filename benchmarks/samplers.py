"""TPE against random sampling: the least validation error that each finds in a number of trials.

    python benchmarks/samplers.py DATA_FOLDER [--trials 100] [--rows 1500]

Both open with the same portfolio, on the same folds. The space has the shared gates and six quick regressors, so that
the trials take seconds. The blend is left out of the comparison.
"""

import warnings

import pandas as pd
from common import data_sets, parser, print_table
from compare import TIERS

from tailwise import AutoRegressor
from tailwise.components.learners import SHARED_GATES

SPACE = {
    "regressor": ["ridge", "ridge_log", "ridge_ramps", "lightgbm", "lightgbm_shallow", "lightgbm_log"],
    "classifier": list(SHARED_GATES),
}


def least_error(X: pd.DataFrame, y: pd.Series, sampler: str, trials: int) -> float:
    model = AutoRegressor(trials=trials + 1, sampler=sampler, space=SPACE, cv=3, n_jobs=1, random_state=0).fit(X, y)
    return min(1 - at.value for at in model.study_.trials if at.value is not None and "blend" not in at.user_attrs)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    arguments = parser(__doc__, [name for name in TIERS["suite"] if not name.startswith(("yeast", "qsar"))])
    arguments.add_argument("--trials", type=int, default=100)
    arguments.add_argument("--rows", type=int, default=1500)
    options, rows = arguments.parse_args(), {}
    for data in data_sets(options.data, options.sets):
        X = data.frame(options.rows)
        y = X.pop(data.target)
        rows[data.name] = {sampler: least_error(X, y, sampler, options.trials) for sampler in ("tpe", "random")}
    table = pd.DataFrame.from_dict(rows, orient="index").eval("ratio = tpe / random")
    print_table("1 - validation R² of the best trial", table, digits=4)
    print(f"\nTPE is ahead on {(table.ratio < 1).sum()} sets, and behind on {(table.ratio > 1).sum()}.")
