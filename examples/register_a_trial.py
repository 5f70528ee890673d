"""Review a search, and register the quickest trial that is nearly as good as its winner. The data is synthetic."""

import optuna

import tailwise
from tailwise.example import synthetic_claims

claims = synthetic_claims(1000)
result = tailwise.fit(claims, target="claim", name="claims", trials=5)

# `tailwise dashboard` shows the same table in a browser.
study = optuna.load_study(study_name=result.study_name, storage=result.study_storage)
trials = study.trials_dataframe(attrs=("number", "params", "user_attrs")).set_index("number")
trials = trials.rename(columns=lambda name: name.removeprefix("params_").removeprefix("user_attrs_"))
print(trials[["regressor", "effective_bins", "r2", "sera", "fit_seconds"]].round(3))

good = trials[trials["r2"] > result.validation["r2"] - 0.03]
simpler = tailwise.register(result.study_name, int(good["fit_seconds"].idxmin()), data=claims)
for model in (result, simpler):
    print(f"{model.model_uri}: trial {model.winner}, test R² {model.test['r2']:.3f}, {model.latency_ms:.1f} ms a row")
print(tailwise.promote("claims", simpler.model_version).reason)
