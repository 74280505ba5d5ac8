"""Dictionaries, authorship and scaling, as people write them in Python."""

import re

from peers.classify import read

SIZES = (50, 100, 200, 500, 1000)
WORD = r"[\w']+"


def vader():
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer().lexicon


def look_up(lexicon, texts):
    """The usual few lines, which know no phrases or wildcards."""
    find = re.compile(WORD).findall
    return [sum(lexicon.get(word, 0) for word in find(text.lower())) for text in texts]


def look_up_with_polars(lexicon, texts):
    import polars as pl

    words = pl.DataFrame({"text": texts}).lazy().with_row_index()
    words = words.with_columns(pl.col("text").str.to_lowercase().str.extract_all(WORD))
    scores = pl.LazyFrame({"text": list(lexicon), "score": list(lexicon.values())})
    return (
        words.explode("text").join(scores, "text").group_by("index").agg(pl.sum("score")).collect()
    )


def dictionary(path, output):
    data = read(path)
    data.assign(score=look_up(vader(), data["text"])).to_csv(output, index=False)


def word_counts(texts):
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(token_pattern=WORD).fit_transform(texts)


def key_words(path):
    """Counts by group, ranked by chi-squared."""
    from sklearn.feature_selection import chi2

    data = read(path)
    print(chi2(word_counts(data["text"]), data["label"])[0].argsort()[-20:])


def search(rows, queries):
    import os

    from sparse_dot_topn import sp_matmul_topn

    return sp_matmul_topn(queries, rows.T.tocsr(), 10, sort=True, n_threads=os.cpu_count())


def deltas(data):
    """Both Deltas to centroids and to texts at five sizes, with no refit for the text left out."""
    import numpy as np
    from scipy.spatial.distance import cdist

    counts = word_counts(data["text"])
    rates = counts.multiply(1 / counts.sum(axis=1).clip(1)).tocsc()
    rates = rates[:, np.argsort(-np.ravel(rates.sum(axis=0)))[: max(SIZES)]].toarray()
    scores, authors = (rates - rates.mean(axis=0)) / rates.std(axis=0), data["author"].to_numpy()
    centroids = np.array([scores[authors == author].mean(axis=0) for author in set(authors)])
    return [
        cdist(scores[:, :size], others[:, :size], metric).argmin(axis=1)
        for size in SIZES
        for metric in ("cosine", "cityblock")
        for others in (centroids, scores)
    ]


def authors(path, output):
    data = read(path)
    data.assign(predicted=deltas(data)[0]).to_csv(output, index=False)


def wordfish(data):
    """Alternating Newton steps on the dense matrix, as R's packages take them."""
    import numpy as np
    from scipy.sparse.linalg import svds

    counts = word_counts(data["text"]).toarray().astype(float)
    lengths, totals = counts.sum(axis=1), counts.sum(axis=0)
    expected = np.outer(lengths, totals) / totals.sum()
    positions = svds((counts - expected) / np.sqrt(expected), 1)[0][:, 0] / np.sqrt(lengths)
    positions = (positions - positions.mean()) / positions.std()
    sizes, frequencies, weights = np.log(lengths), np.log(totals / totals.sum()), 0 * totals

    def step(observed, totals, levels, slopes, other_levels, values, precision):
        rates = np.exp(other_levels + np.outer(slopes, values))
        total, first, second = (rates @ np.stack([values**0, values, values**2], axis=1)).T
        mean, variance = first / total, second / total - (first / total) ** 2
        change = (observed @ values - totals * mean - precision * slopes) / (
            totals * variance + precision
        )
        change = change.clip(-0.5, 0.5)
        return np.log(totals / total) - change * mean - change**2 * variance / 2, slopes + change

    for _ in range(200):
        frequencies, weights = step(counts.T, totals, frequencies, weights, sizes, positions, 1 / 9)
        sizes, moved = step(counts, lengths, sizes, positions, frequencies, weights, 1)
        moved = (moved - moved.mean()) / moved.std()
        change, positions = np.abs(moved - positions).max(), moved
        if change < 1e-5:
            break
    return positions


def scale(path, output):
    data = read(path)
    data.assign(position=wordfish(data)).to_csv(output, index=False)
