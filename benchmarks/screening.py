"""Screening: enrichment in the top 5 %, against a random forest of 500 trees, on 70/30 splits.

    python benchmarks/screening.py DATA_FOLDER [--splits 3] [--time 30]

An enrichment of 1 is chance, and 20 is perfect. The last columns check the flag on unfamiliar candidates.
"""

import numpy as np
import pandas as pd
from common import data_sets, parser, print_table
from sklearn.ensemble import RandomForestRegressor

from tailwise import AutoRegressor
from tailwise.metrics import top_k_enrichment

if __name__ == "__main__":
    arguments = parser(__doc__, ["qsar_thrombin", "qsar_dopamine_d3", "qsar_ppar_gamma"])
    arguments.add_argument("--splits", type=int, default=3)
    arguments.add_argument("--time", type=float, default=30)
    options = arguments.parse_args()
    sets, rows = data_sets(options.data, options.sets), []
    for data in sets:
        strangers = pd.concat([other.frame(300) for other in sets if other is not data] or [data.frame(0)])
        for seed in range(options.splits):
            X, X_test = data.split(data.frame(), seed)
            y, y_test = X.pop(data.target), X_test.pop(data.target)
            model = AutoRegressor(time=options.time, random_state=seed).fit(X, y).model_
            answer = model.predict(X_test, novelty=True)
            forest = RandomForestRegressor(500, max_features=1 / 3, n_jobs=-1, random_state=seed).fit(X, y)
            rows.append(
                {
                    "set": data.name,
                    "tailwise": top_k_enrichment(y_test, answer["prediction"]),
                    "random forest": top_k_enrichment(y_test, forest.predict(X_test)),
                    "unfamiliar: test rows": answer["unfamiliar"].mean(),
                    "other sets' compounds": np.mean(model.predict(strangers, novelty=True)["unfamiliar"]),
                }
            )
    scores = pd.DataFrame(rows)
    table = scores.groupby("set", sort=False).mean()
    table.loc["mean"] = table.mean()
    print_table(f"Means over {options.splits} splits", table, 2)
    gains = scores["tailwise"] - scores["random forest"]
    print(f"\nThe gain is {gains.mean():.2f}, with a standard error of {gains.sem():.2f}.")
