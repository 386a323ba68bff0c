"""What an analyst would write without sortal: read, scale, try k from 2 to 10, write."""

import sys

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import StandardScaler

table = pd.read_csv(sys.argv[1], parse_dates=["joined"])
features = table.drop(columns=["customer_id", "churned"])
features["joined"] = features["joined"].astype("int64")
features = pd.get_dummies(features.fillna(features.median(numeric_only=True)))
matrix = StandardScaler().fit_transform(features)
fits = [KMeans(k, random_state=0).fit_predict(matrix) for k in range(2, 11)]
table["segment"] = max(
    fits, key=lambda labels: silhouette_score(matrix, labels, sample_size=10_000, random_state=0)
)
table.to_csv(sys.argv[2], index=False)
