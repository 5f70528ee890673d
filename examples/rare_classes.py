"""Find the large claims, where a miss costs ten times a false alarm. The data is synthetic."""

from sklearn.metrics import confusion_matrix
from sklearn.model_selection import train_test_split

from tailwise import EvolvedClassifier
from tailwise.example import synthetic_claims

X = synthetic_claims(2000)
y = (X.pop("claim") > 15000).map({True: "large", False: "usual"})
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

model = EvolvedClassifier(["linear", "boosted", "rules"], cv=3).fit(X_train, y_train)
print("By F1:", confusion_matrix(y_test, model.predict(X_test)).tolist())

# Rows are the true classes and columns the predicted ones, in the order of model.classes_.
model.reweight(metric=[[0, 10], [1, 0]])
print("By cost:", confusion_matrix(y_test, model.predict(X_test)).tolist())
print(model.weights_.round(2).to_string())
