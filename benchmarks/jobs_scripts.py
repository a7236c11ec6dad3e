"""What an analyst would write with pandas and scikit-learn in place of each command."""

_READ = """
import pandas as pd
table = pd.read_csv("in.csv")
X, y = table.drop(columns="cultivar"), table["cultivar"]
"""

_PREPARE = """
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
prepare = [SimpleImputer(strategy="median"), StandardScaler()]
"""

CLUSTER = f"""{_READ}{_PREPARE}
import joblib
from sklearn.cluster import KMeans
model = make_pipeline(*prepare, KMeans(3, n_init=10, random_state=0))
table["cluster"] = model.fit_predict(X)
print(X.groupby(table["cluster"]).median())
table.to_csv("out.csv", index=False)
joblib.dump(model, "model.joblib")
"""

CLUSTER_AND_REPORT = f"""{_READ}{_PREPARE}
import io
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
Z = make_pipeline(*prepare).fit_transform(X)
fits = [KMeans(k, random_state=0).fit_predict(Z) for k in range(2, 21)]
scores = [silhouette_score(Z, labels, sample_size=2000, random_state=0) for labels in fits]
labels = fits[scores.index(max(scores))]
figure = Figure((10, 4))
left, right = figure.subplots(1, 2)
left.scatter(*PCA(2).fit_transform(Z[:3000]).T, c=labels[:3000], s=8)
right.plot(range(2, 21), scores)
figure.savefig(picture := io.StringIO(), format="svg")
with open("out.html", "w") as page:
    page.write(X.groupby(labels).median().to_html() + picture.getvalue())
"""

SELECT = f"""{_READ}{_PREPARE}
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
model = make_pipeline(*prepare, SelectKBest(k=5), LogisticRegression())
print(cross_val_score(model, X, y).mean())
print(cross_val_score(make_pipeline(*prepare, LogisticRegression()), X, y).mean())
picks = model[:-1].fit(X, y).get_feature_names_out()
table[[*picks, "cultivar"]].to_csv("out.csv", index=False)
"""
