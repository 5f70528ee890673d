"""Which claims should a senior adjuster see, and how large could they be? The data is synthetic."""

from tailwise import AutoRegressor
from tailwise.example import synthetic_claims

LARGE, REVIEW_COST, SAVING = 15_000, 300, 1500  # a review pays only if the claim turns out large

X, new = synthetic_claims(2000), synthetic_claims(1000, seed=1)
y, actual = X.pop("claim"), new.pop("claim")
model = AutoRegressor(trials=4).fit(X, y)

chance = model.predict_exceed(new, [LARGE])[:, 0]
rules = {"the prediction is large": model.predict(new) > LARGE, "the chance pays": chance * SAVING > REVIEW_COST}
for rule, sent in rules.items():
    net = SAVING * (actual[sent] > LARGE).sum() - REVIEW_COST * sent.sum()
    print(f"Review when {rule}: {sent.sum()} claims, net {net:,}")

# Focus 0 is the expected value, and adds up to a reserve. Focus 1 is the size if the claim is one of the rare ones.
table = new.assign(chance=chance, expected=model.predict(new), if_rare=model.predict(new, focus=1))
print(table[(chance > 0.1) & (chance < 0.5)].head().round(2).to_string())
