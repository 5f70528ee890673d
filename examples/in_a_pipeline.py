"""The estimators in a scikit-learn pipeline, tuned for the rare cases. The data is synthetic."""

from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from tailwise import BinnedRegressor
from tailwise.example import synthetic_claims
from tailwise.metrics import regression_scorer


def with_energy(claims):
    return claims.assign(energy=claims["speed"] ** 2)


X = synthetic_claims(1200)
y = X.pop("claim")
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

# Categories and gaps need no step of their own.
pipeline = Pipeline(
    [("features", FunctionTransformer(with_energy)), ("model", BinnedRegressor("ridge", "logistic", cv=3))]
)
search = GridSearchCV(pipeline, {"model__max_bins": [1, 4]}, scoring=regression_scorer("sera"), cv=3).fit(
    X_train, y_train
)
for params, score in zip(search.cv_results_["params"], search.cv_results_["mean_test_score"], strict=True):
    print(f"{params}: SERA {-score:.3g}")
print(f"Test R² of the best: {search.best_estimator_.score(X_test, y_test):.2f}")
