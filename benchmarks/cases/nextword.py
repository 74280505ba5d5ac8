"""Next-word models.

Training is timed beside KenLM if its `lmplz` and `build_binary` are on the path.
"""

import gzip
import random
import shutil
from functools import partial
from shutil import which

from harness import START_UP, case, command, made, script
from peers import nextword as peer

import lect

LINES = 20_000
CORPUS, SAME = "20,000 lines of blogs, news and tweets", "models of the same 20,000 lines"
TRAINER = ("KenLM", peer.lmplz) if which("lmplz") else ("marisa-trie", peer.marisa_train)
NETWORK = (
    "Most of next-word training is the class network, a serial descent that KenLM lacks "
    "and that adds 1.5 points of top-3; fitting the mixture and scoring it are serial too."
)
TWICE = (
    "lect tokenizes, counts with and without held-out lines, and scores itself on one thread; "
    "KenLM splits at spaces and counts once, in C++."
)


@made(".txt")
def corpus(bench, path, lines):
    files = sorted((bench.data / "nextword").glob("*.txt.gz"))
    every = [line for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]
    random.Random(0).shuffle(every)
    path.write_bytes(b"\n".join(every[: lines * bench.scale]))


@made(".txt")
def held(bench, path, lines):
    kept = peer.lines_of(bench.data / "nextword/heldout.txt")[: lines * bench.scale]
    path.write_text("\n".join(kept), "utf-8")


@made(".lect")
def model(bench, path):
    lect.NextWordModel().fit(corpus(bench, LINES)).save(path)


@made(".marisa")
def trie(bench, path):
    peer.marisa_train(corpus(bench, LINES), path)


@made(".arpa")
def arpa(bench, path):
    lect.load(model(bench)).to_arpa(path)


@made(".kenlm")
def packed(bench, path):
    """KenLM's fast format, where its tools are installed. It reads ARPA too."""
    (peer.pack if which("build_binary") else shutil.copy)(arpa(bench), path)


@made(".txt")
def vocabulary(bench, path):
    path.write_text("\n".join(lect.load(model(bench)).predictor_.vocabulary.folded), "utf-8")


def training(name, input, ours, text=lambda bench: corpus(bench, LINES), **options):
    run = script if name.startswith("lect") else partial
    case(name, input, ours, **options).peer(
        TRAINER[0], lambda bench: run(TRAINER[1], text(bench), bench.output("peer.model"))
    )


def fitting(text=lambda bench: corpus(bench, LINES), **settings):
    return lambda bench: partial(lect.NextWordModel(**settings).fit, text(bench))


training(
    "lect nextword train",
    CORPUS,
    lambda b: command("nextword", "train", corpus(b, LINES), "-o", b.output("words.lect")),
    limit=NETWORK,
)
training("NextWordModel.fit", "the same, n-grams alone", fitting(mix=False), limit=TWICE)


def beginnings(bench, letters=0, lines=40):
    """What stands before each word of some held-out lines, with its first letters."""
    every = peer.lines_of(held(bench.at(1), lines))
    return [line[: word.start() + letters] for line in every for word in peer.WORD.finditer(line)]


def suggesting(suggester, letters=0, count=1000):
    def side(bench):
        suggest, texts = suggester(bench), beginnings(bench, letters, 100)[:count]
        return lambda: list(map(suggest, texts))

    return side


def our_suggester(bench):
    return lect.load(model(bench)).suggest


def marisa(bench):
    return peer.marisa_suggester(trie(bench))


def kenlm(bench):
    return peer.kenlm_suggester(packed(bench), vocabulary(bench))


case(
    "NextWordModel.suggest",
    f"1,000 next words, {SAME}",
    suggesting(our_suggester),
    limit=(
        "lect also mixes in its class network and the line's own words; NLTK only looks up counts."
    ),
).peer("marisa-trie", suggesting(marisa)).peer(
    "NLTK", suggesting(lambda bench: peer.nltk_suggester(corpus(bench, LINES)))
)
case("NextWordModel.suggest", f"50 completions, {SAME}", suggesting(our_suggester, 1, 50)).peer(
    "KenLM", suggesting(kenlm, 1, 50)
)
case(
    "lect nextword predict",
    SAME,
    lambda bench: command("nextword", "predict", model(bench), "see you "),
    limit=START_UP,
).peer("KenLM", lambda b: script(peer.kenlm_predict, packed(b), vocabulary(b), "see you "))
case(
    "lect nextword test",
    "100 lines, key by key",
    lambda b: command("nextword", "test", model(b.at(1)), held(b, 100)),
    limit=START_UP,
).peer("marisa-trie, word by word", lambda b: script(peer.marisa_test, trie(b.at(1)), held(b, 100)))
