"""Features, dictionaries, authorship and scaling."""

from functools import partial

from harness import START_UP, case, command, script
from peers import classify as sklearn
from peers import texts as peer

import lect
from cases.classify import STRINGS
from cases.corpora import addresses, column, paragraphs, real, tweets

MATCHING = (
    "polars looks up single words or fixed strings; lect tokenizes in full, and matches phrases "
    f"and wildcards. {STRINGS}"
)
SEARCHING = (
    "Exact search grows with queries times rows. Among few rows, much of the time goes to "
    "indexing, and to measuring the nearest again in double precision so that ties are kept."
)
PLAIN = "`re` and a dict"


case(
    "TextVectorizer.fit_transform",
    "10,000 tweets",
    lambda b: partial(lect.TextVectorizer().fit_transform, column(tweets(b, 10_000))),
    limit="One thread merges the shards' vocabularies.",
).peer(
    "scikit-learn", lambda b: partial(sklearn.vectorizer().fit_transform, column(tweets(b, 10_000)))
)


def searching(texts, search, bench):
    rows = lect.TextVectorizer(chars=None, min_df=2).fit_transform(texts(bench))
    return partial(search, rows, rows[::4])


def search(rows, queries):
    from lect.neighbors.sparse import SparseIndex

    return SparseIndex(rows).search(queries, 10)


for input, texts in {
    "top 10 of 4,000 tweets, for a quarter of them": lambda b: column(tweets(b, 4000)),
    "the same, of 1,800 newsgroup posts": lambda b: real(b, "newsgroups20")["text"][
        : 1800 * b.scale
    ],
}.items():
    case("SparseIndex.search", input, partial(searching, texts, search), limit=SEARCHING).peer(
        "sparse_dot_topn", partial(searching, texts, peer.search)
    )


case(
    "lect corpus words",
    "2,000 paragraphs, by party",
    lambda b: command("corpus", "words", paragraphs(b, 2000), "--by", "label"),
    limit=START_UP,
).peer("scikit-learn", lambda b: script(peer.key_words, paragraphs(b, 2000)))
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
    limit=MATCHING,
).peer(PLAIN, lambda b: partial(peer.look_up, peer.vader(), column(tweets(b, 100_000)))).peer(
    "polars", lambda b: partial(peer.look_up_with_polars, peer.vader(), column(tweets(b, 100_000)))
)


BY_HAND = "scikit-learn and SciPy"
case(
    "lect authors",
    "237 addresses",
    lambda b: command("authors", addresses(b), "-o", b.output("o.csv")),
    limit=START_UP,
).peer(BY_HAND, lambda b: script(peer.authors, addresses(b), b.output("o.csv")))
case(
    "lect scale",
    "Wordfish, 237 addresses",
    lambda b: command("scale", addresses(b), "-o", b.output("o.csv")),
).peer(BY_HAND, lambda b: script(peer.scale, addresses(b), b.output("o.csv")))
