"""Next-word models.

Training is timed beside KenLM if its `lmplz` and `build_binary` are on the path.
"""

import gzip
import random
import shutil
from shutil import which

from harness import START_UP, case, command, made, script
from peers import nextword as peer

import lect

LINES, TENTH = 20_000, 59_000
SAME = "the n-grams of 20,000 lines"
NETWORK = (
    "lect also trains a class network, a serial descent that adds 1.7 points of top-3, and then "
    "fits its mixture on one thread. It starts in up to 1 s, and KenLM at once."
)
MORE = (
    "lect also tokenizes, learns case, and scores itself on one thread; KenLM splits at spaces. "
    "It starts in up to 1 s, and KenLM at once."
)
MIXTURE = (
    "lect searches a mixture of n-grams, its class network and the line's own words, and chooses "
    "case; KenLM ranks a dozen words that were listed beforehand, and finds fewer."
)
CONTEXT = (
    "lect weighs completions, likely slips and the context; SymSpell looks up the closest words, "
    "and puts the right one first less often."
)


@made(".txt")
def corpus(bench, path, lines):
    files = sorted((bench.data / "nextword").glob("*.txt.gz"))
    every = [line for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]
    random.Random(0).shuffle(every)
    path.write_bytes(b"\n".join(every[: lines * bench.scale]))


@made(".lect")
def model(bench, path):
    lect.NextWordModel().fit(corpus(bench, LINES)).save(path)


@made(".arpa")
def arpa(bench, path):
    lect.load(model(bench)).to_arpa(path)


@made(".kenlm")
def packed(bench, path):
    """KenLM's fast format, where its tools are installed. It reads ARPA too."""
    (peer.pack if which("build_binary") else shutil.copy)(arpa(bench), path)


@made(".pickle")
def shortlists(bench, path):
    peer.write_shortlists(arpa(bench), path)


def training(input, limit, *flags):
    def ours(bench):
        return command("nextword", "train", corpus(bench, TENTH), *flags, "-o", bench.output("m"))

    added = case(" ".join(["lect nextword train", *flags]), input, ours, limit=limit)
    if which("lmplz"):
        added.peer("KenLM", lambda b: script(peer.lmplz, corpus(b, TENTH), b.output("m.kenlm")))


training("59,000 lines of blogs, news and tweets", NETWORK)
training("the same, n-grams alone", MORE, "--no-mix")


def next_words(suggester):
    def side(bench):
        lines = (bench.data / "nextword/heldout.txt").read_text("utf-8").splitlines()
        texts = [line[: word.start()] for line in lines for word in peer.WORD.finditer(line)]
        suggest = suggester(bench)
        return lambda: list(map(suggest, texts[:1000]))

    return side


def corrections(corrector, with_context):
    def side(bench):
        rows = peer.read_typos(bench.data / "nextword/typos.csv.gz")[:300]
        texts = [before + typed if with_context else typed for before, typed, _ in rows]
        correct = corrector(bench)
        return lambda: list(map(correct, texts))

    return side


def our_suggester(bench):
    return lect.load(model(bench)).suggest


case(
    "NextWordModel.suggest", f"1,000 next words, {SAME}", next_words(our_suggester), limit=MIXTURE
).peer("KenLM, shortlists", next_words(lambda b: peer.kenlm_suggester(packed(b), shortlists(b))))
case(
    "NextWordModel.suggest",
    f"300 spelling corrections, {SAME}",
    corrections(our_suggester, with_context=True),
    limit=CONTEXT,
).peer("SymSpell", corrections(lambda _: peer.symspell_corrector(closest=True), with_context=False))
case(
    "lect nextword predict",
    SAME,
    lambda bench: command("nextword", "predict", model(bench), "see you "),
    limit=START_UP,
).peer(
    "KenLM, shortlists", lambda b: script(peer.kenlm_predict, packed(b), shortlists(b), "see you ")
)
