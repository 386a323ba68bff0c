"""What an analyst would write for each job without sortal, with pandas and scikit-learn.

Each function takes a table and returns the rows to write. Each imports only what it needs, and none
writes a report. As a command: `python alternatives.py JOB INPUT OUTPUT`.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

NOT_FEATURES = ["customer_id", "churned", "group", "arm", "label"]
SAMPLE = 10_000
PICKED = 50


def features(table):
    used = table.drop(columns=NOT_FEATURES, errors="ignore")
    for name in used.select_dtypes("datetime"):
        used[name] = used[name].astype("int64")
    return pd.get_dummies(used.fillna(used.median(numeric_only=True))).astype(np.float32)


def scaled(table):
    from sklearn.preprocessing import scale

    return scale(features(table).to_numpy())


def segment(table):
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    matrix = scaled(table)
    fits = [KMeans(k, random_state=0).fit_predict(matrix) for k in range(2, 11)]
    best = max(fits, key=lambda labels: silhouette_score(matrix, labels, sample_size=SAMPLE))
    return table.assign(segment=best)


def per(log):
    days = pd.to_datetime(log["date"])
    lines = log.assign(age=(days.max() - days).dt.days, spend=log["quantity"] * log["unit_price"])
    customers = lines.groupby("customer_id").agg(
        recency=("age", "min"), orders=("order_id", "nunique"), spend=("spend", "sum")
    )
    return segment(np.log1p(customers).reset_index())


def save_model(table, path):
    from sklearn.cluster import KMeans
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = make_pipeline(StandardScaler(), KMeans(5, random_state=0)).fit(features(table))
    path.write_bytes(pickle.dumps(model))


def apply(table, path=Path("peer.pickle")):
    model = pickle.loads(path.read_bytes())
    known = features(table).reindex(columns=model.feature_names_in_, fill_value=0)
    return table.assign(segment=model.predict(known.astype(np.float32)))


def evaluate(table):
    from sklearn.metrics import silhouette_score

    silhouette_score(scaled(table), table["group"], sample_size=SAMPLE)
    features(table).groupby(table["group"]).agg(["mean", "median"])
    return table


def outliers(table):
    from sklearn.ensemble import IsolationForest

    matrix = features(table)
    return table.assign(score=IsolationForest(n_jobs=-1).fit(matrix).score_samples(matrix))


def embed(table):
    from sklearn.decomposition import PCA

    return table.join(pd.DataFrame(PCA(0.9).fit_transform(scaled(table))).add_prefix("dim_"))


def pick(table):
    from sklearn.cluster import KMeans

    return table.iloc[KMeans(PICKED, random_state=0).fit_transform(scaled(table)).argmin(axis=0)]


def learn(table):
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import cross_val_score

    matrix, known = features(table), table["label"].notna()
    model, labels = HistGradientBoostingClassifier(), table["label"][known].to_numpy(str)
    cross_val_score(model, matrix[known], labels)
    chances = model.fit(matrix[known], labels).predict_proba(matrix)
    return table.assign(predicted=model.classes_[chances.argmax(1)], confidence=chances.max(1))


def trial(table):
    from scipy.stats import chi2_contingency

    for _, rows in table.groupby("group"):
        chi2_contingency(pd.crosstab(rows["arm"], rows["churned"]))
    return table.groupby(["group", "arm"])["churned"].agg(["mean", "sem"]).reset_index()


def read(path):
    if path.endswith(".parquet"):
        return pd.read_parquet(path)
    dates = [name for name in pd.read_csv(path, nrows=0) if name in ("joined", "date")]
    return pd.read_csv(path, parse_dates=dates)


if __name__ == "__main__":
    job, source, target = sys.argv[1:]
    rows = globals()[job](read(source))
    rows.to_parquet(target) if source.endswith(".parquet") else rows.to_csv(target, index=False)
