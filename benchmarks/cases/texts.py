"""Tokens, features, search and paths; dictionaries, authorship and scaling; and their reports."""

import re
from collections import Counter
from functools import partial

from harness import START_UP, case, command, script
from peers import classify as sklearn
from peers import texts as peer

import lect
from cases.classify import STRINGS, few, partly_labelled, usual
from cases.corpora import addresses, chinese, column, tweets

MATCHING = (
    "polars looks up single words or fixed strings; lect tokenizes in full, and matches phrases "
    f"and wildcards. {STRINGS}"
)
PLAIN = "`re` and a dict"


def long_text(bench):
    return " ".join(column(tweets(bench, 2000)))


case("tokenize", "140,000 characters", lambda b: partial(lect.tokenize, long_text(b))).peer(
    "NLTK's TweetTokenizer",
    lambda b: partial(
        __import__("nltk").TweetTokenizer(preserve_case=False).tokenize, long_text(b)
    ),
)

for input, data in {
    "10,000 tweets": lambda b: tweets(b, 10_000),
    "1,200 Chinese reviews": lambda b: chinese(b, 1198),
}.items():
    case(
        "TextVectorizer.fit_transform",
        input,
        lambda b, data=data: partial(lect.TextVectorizer().fit_transform, column(data(b))),
        threads="tweets" in input,
        limit="One thread merges the shards' vocabularies.",
    ).peer(
        "scikit-learn",
        lambda b, data=data: partial(sklearn.vectorizer().fit_transform, column(data(b))),
    )


def transforming(vectorizer, bench):
    return partial(
        vectorizer.fit(column(usual(bench.at(1)))).transform, column(tweets(bench, 10_000))
    )


case(
    "TextVectorizer.transform",
    "10,000 tweets",
    lambda b: transforming(lect.TextVectorizer(), b),
    threads=True,
    limit="A quarter of the time goes to filling fresh memory for the matrix.",
).peer("scikit-learn", lambda b: transforming(sklearn.vectorizer(), b))


def word_matrix(bench):
    return lect.TextVectorizer(chars=None, min_df=2).fit_transform(column(usual(bench)))


def search(bench):
    from lect.neighbors.sparse import SparseIndex

    rows = word_matrix(bench)
    return partial(lambda queries: SparseIndex(rows).search(queries, 10), rows[::4])


def search_by_product(bench):
    from sparse_dot_topn import sp_matmul_topn

    from lect.runtime.parallel import thread_count

    rows = word_matrix(bench)
    options = {"top_n": 10, "sort": True, "n_threads": thread_count()}
    return partial(lambda queries: sp_matmul_topn(queries, rows.T.tocsr(), **options), rows[::4])


case(
    "SparseIndex.search",
    "500 paragraphs among 2,000, with indexing",
    search,
    threads=True,
    limit=(
        "Exact search grows with queries times rows, and both are ten times as many. At the usual "
        "size, indexing is a fifth of its 4 ms."
    ),
).peer("sparse_dot_topn", search_by_product)


def lasso_problem(bench):
    """Five folds, and 100 penalties down to a hundredth of the largest."""
    import numpy as np

    matrix = word_matrix(bench).astype(float)
    labels = np.unique(column(usual(bench), "label"), return_inverse=True)[1]
    top = np.abs(matrix.T @ (labels - labels.mean())).max() / len(labels)
    return matrix, labels, np.arange(len(labels)) % 5, top * np.geomspace(1, 0.01, 100)


def lasso(bench):
    from lect.linear.path import cross_validate_path

    *problem, penalties = lasso_problem(bench)
    return partial(cross_validate_path, *problem, penalties=penalties)


def lasso_by_glmstar(bench):
    from peers.paths import cross_validate

    return partial(cross_validate, *lasso_problem(bench))


case("cross_validate_path", "a lasso of 2,000 paragraphs", lasso, threads=True).peer(
    "glmstar", lasso_by_glmstar
)

case(
    "lect dictionary",
    "VADER, 100,000 tweets",
    lambda b: command(
        "dictionary", tweets(b, 100_000), "--dictionary", "vader", "-o", b.output("o.csv")
    ),
    limit=START_UP,
).peer(PLAIN, lambda b: script(peer.dictionary, tweets(b, 100_000), b.output("o.csv")))
case(
    "Dictionary.count",
    "VADER, 100,000 tweets",
    lambda b: partial(lect.Dictionary.load("vader").count, column(tweets(b, 100_000))),
    threads=True,
    limit=MATCHING,
).peer(PLAIN, lambda b: partial(peer.look_up, peer.vader(), column(tweets(b, 100_000)))).peer(
    "polars", lambda b: partial(peer.look_up_with_polars, peer.vader(), column(tweets(b, 100_000)))
)


case(
    "Dictionary.count",
    "Laver and Garry's wildcards, 237 addresses",
    lambda b: partial(
        lect.Dictionary.load(b.data / "dictionaries/laver-garry.cat").count, column(addresses(b))
    ),
    threads=True,
).floor(
    "lect's count of words",
    lambda b: partial(
        lect.TextVectorizer((1, 1), None, weighting="count").fit, column(addresses(b))
    ),
)


def chinese_problem(bench):
    """A simulated dictionary: the 1,000 commonest pairs of characters."""
    texts = column(chinese(bench, 12_000))
    pairs = Counter(pair for text in texts[:12_000] for pair in re.findall(r"[一-鿿]{2}", text))
    return [pair for pair, _ in pairs.most_common(1000)], texts


def count_chinese(bench):
    entries, texts = chinese_problem(bench)
    return partial(lect.Dictionary({"common": entries}).count, texts)


case(
    "Dictionary.count", "1,000 entries, 12,000 Chinese reviews", count_chinese, limit=MATCHING
).peer("`re`", lambda b: partial(peer.count_phrases, *chinese_problem(b))).peer(
    "polars", lambda b: partial(peer.count_phrases_with_polars, *chinese_problem(b))
)
case(
    "Dictionary.load", "VADER", lambda _: partial(lect.Dictionary.load, "vader"), grows=False
).floor("reading it into a dict", lambda _: peer.vader)

BY_HAND = "scikit-learn and SciPy"
case(
    "lect authors",
    "237 addresses",
    lambda b: command("authors", addresses(b), "-o", b.output("o.csv")),
).peer(BY_HAND, lambda b: script(peer.authors, addresses(b), b.output("o.csv")))
case(
    "attribute_authors",
    "237 addresses",
    lambda b: partial(
        lambda table: lect.attribute_authors(table).to_frame(), lect.read_table(addresses(b))
    ),
    limit=(
        "Every text is compared with every other, an exact search. One thread builds the matrix "
        "of word rates."
    ),
    threads=True,
).peer(BY_HAND, lambda b: partial(peer.deltas, sklearn.read(addresses(b))))

for method, fit in (("wordfish", peer.wordfish), ("wordscores", peer.wordscores)):
    input = f"{method.title()}, 237 addresses"
    flags = ("--method", method, "--score", "year")
    case(
        "lect scale",
        input,
        lambda b, flags=flags: command("scale", addresses(b), *flags, "-o", b.output("o.csv")),
    ).peer(BY_HAND, lambda b, m=method: script(peer.scale, addresses(b), b.output("o.csv"), m))
    case(
        "scale_texts",
        input,
        lambda b, m=method: partial(lect.scale_texts, addresses(b), "text", m, "year"),
    ).peer(BY_HAND, lambda b, fit=fit: lambda: fit(sklearn.read(addresses(b))))

for input, subject in {
    "a classifier of 2,000 paragraphs": lambda b: lect.TextClassifier().fit_table(usual(b)),
    "a lasso of 500 paragraphs": lambda b: lect.TextClassifier("lasso").fit_table(few(b)),
    "shares of 5,000 paragraphs": lambda b: lect.estimate_shares(partly_labelled(b)),
    "authors of 237 addresses": lambda b: lect.attribute_authors(addresses(b)),
    "Wordfish of 237 addresses": lambda b: lect.scale_texts(addresses(b)),
}.items():
    case(
        "write_report",
        input,
        lambda b, subject=subject: partial(lect.write_report, subject(b), b.output("r.html")),
    ).floor("one matplotlib plot", lambda _: peer.plot)
