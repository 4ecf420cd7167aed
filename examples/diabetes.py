"""Choose a sparse model of the diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004)."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes

import fastreg as fr

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)

# Age and sex stay in every model. Each fold standardizes the columns for itself.
path = fr.lasso_path(X, y, cv=10, penalty_factor={"age": 0, "sex": 0})
model = path.best("1se")

print(f"{len(X)} patients, {len(path)} lambdas, largest duality gap {path.gaps.max():.1e}")
print("The simplest model within one standard error of the best, in the columns' own units:\n")
print(model)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
path.plot(left)
path.cv.plot(right)
figure.savefig("diabetes.png")
