"""From a table to a registered model, and from that to a decision. The data is synthetic.

It writes mlflow.db, optuna.db and mlruns/ to the working folder.
"""

import mlflow

import tailwise
from tailwise.example import synthetic_claims

result = tailwise.fit(synthetic_claims(1500), target="claim", name="claims", trials=4)
print(f"Test R² {result.test['r2']:.2f}, against {result.plain_test['r2']:.2f} for {result.plain} alone")

new_claims = synthetic_claims(200, seed=1).drop(columns="claim")
model = mlflow.pyfunc.load_model(result.model_uri)
answer = model.predict(new_claims, params={"quantiles": [0.9], "exceed": [15000]})

print("The claims most likely to pass 15,000:")
print(new_claims.join(answer).nlargest(5, "exceed_15000").round(2).to_string())
