"""A learner of your own, and bins at the amounts that matter to you. The data is synthetic."""

from sklearn.linear_model import HuberRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tailwise import AutoRegressor, BinnedRegressor
from tailwise.example import synthetic_claims

X, new = synthetic_claims(1500), synthetic_claims(1000, seed=1)
y, actual = X.pop("claim"), new.pop("claim")
robust, limits = make_pipeline(StandardScaler(), HuberRegressor()), [2500, 15_000]

model = BinnedRegressor(robust, "lightgbm", discretizer=limits, cv=3).fit(X, y)
print(f"Weights of 1 to {model.max_bins_} bins: {model.weights_.round(2)}; test R² {model.score(new, actual):.2f}")

# The same two, for a search to pair with the built-in gates.
space = {"regressor": [robust, "lightgbm"], "discretizer": [limits], "max_bins": [1, 3]}
search = AutoRegressor(trials=5, space=space, cv=3).fit(X, y)
print(f"After a search: test R² {search.score(new, actual):.2f}")
for member in search.explain(new[:1])["members"]:
    print(f"  {member['weight']:.0%} {member['member']}")
