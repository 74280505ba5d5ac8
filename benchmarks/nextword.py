"""Next-word prediction beside a marisa-trie, NLTK and KenLM.

By default: train, accuracy, speed and arpa. Slower parts run only when named with --only.
"""

import gzip
import json
import random
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from timing import parser, print_ratio, run_python, timed

import lect
from lect.nextword.scoring import situations, type_lines

WORD = re.compile(r"[\w'@#]+")
PEER_LINES = 20_000
PRESIDENTS = ("Truman", "Nixon", "Reagan", "Clinton", "Obama")


class Bench:
    def __init__(self, data, folder):
        self.files = sorted((data / "nextword").glob("*.txt.gz"))
        self.heldout = data / "nextword" / "heldout.txt"
        self.held = self.heldout.read_text("utf-8").splitlines()
        self.folder, self.path = folder, folder / "model.lect"
        # Compiling is not what is measured.
        lect.NextWordModel().fit(self.lines()[:2000]).test(self.held[:5], learn=True)
        self.seconds, self.megabytes, _ = self.command("train", *self.files, "-o", self.path)
        self.model = lect.load(self.path)

    def lines(self):
        texts = (gzip.decompress(file.read_bytes()).decode() for file in self.files)
        lines = [line for text in texts for line in text.splitlines()]
        random.Random(0).shuffle(lines)
        return lines

    def command(self, *arguments):
        return run_python("-m", "lect", "nextword", *arguments)

    def train(self):
        print(f"train, command: {self.seconds:.1f} s, {self.megabytes:.0f} MB")
        script = (
            "import lect, pathlib, sys; lect.NextWordModel().fit(map(pathlib.Path, sys.argv[1:]))"
        )
        print("train, Python: {:.1f} s, {:.0f} MB".format(*run_python("-c", script, *self.files)))
        seconds, _ = timed(lambda: lect.load(self.path), 5)
        print(f"file: {self.path.stat().st_size / 1e6:.1f} MB, opens in {1000 * seconds:.1f} ms")
        seconds, megabytes, _ = self.command("predict", self.path, "see you ")
        print(f"predict, command: {seconds:.2f} s, {megabytes:.0f} MB")

    def accuracy(self):
        for flags in ([], ["--learn"]):
            seconds, _, output = self.command("test", self.path, self.heldout, "--json", *flags)
            scores = json.loads(output)
            names = ("top1", "top3", "score", "keystroke_savings", "perplexity")
            figures = ", ".join(f"{n} {scores[n]:.4f}" for n in names if scores[n] is not None)
            print(f"test {' '.join(flags)}: {figures}; {seconds:.1f} s")

    def speed(self):
        texts = [line[: word.start()] for line in self.held for word in WORD.finditer(line)]
        partly = [line[: word.start() + 2] for line in self.held for word in WORD.finditer(line)]
        long = " ".join(self.held) * 8
        profile = lect.Profile()
        profile.learn(self.held[::-1])
        ours = latency("next word", self.model.suggest, texts)
        latency("completion", self.model.suggest, partly)
        latency("typo", self.model.suggest, [f"{text}qx" for text in partly[:3000]])
        latency("after a megabyte", self.model.suggest, (long + text for text in texts[:3000]))
        latency("with a profile", lambda text: self.model.suggest(text, 3, profile), texts[:5000])
        # The peers hold a thirtieth of the corpus, which only makes them faster.
        sample = self.lines()[:PEER_LINES]
        for name, peer in (("marisa-trie", marisa), ("NLTK", nltk)):
            seconds, suggest = timed(lambda peer=peer: peer(sample))
            own, _ = timed(lambda: lect.NextWordModel("stupid-backoff").fit(sample))
            print_ratio(f"Stupid Backoff on {PEER_LINES:,} lines", own, name, seconds)
            print_ratio("suggest, median", ours, name, latency(name, suggest, texts[:1000]))

    def arpa(self):
        import kenlm

        arpa = self.folder / "model.arpa"
        print("export: {:.1f} s, {:.0f} MB".format(*self.command("export", self.path, "-o", arpa)))
        back = self.folder / "back.lect"
        print("import: {:.1f} s, {:.0f} MB".format(*self.command("import", arpa, "-o", back)))
        theirs, predictor = kenlm.Model(str(arpa)), lect.load(back).predictor_
        ours = [predictor.probability(*pair) for pair in situations(predictor, self.held)]
        tokens = (" ".join(lect.tokenize(line)) for line in self.held if line.strip())
        expected = [score for line in tokens for score, _, _ in theirs.full_scores(line)]
        print(f"largest gap to KenLM's log10 scores: {np.abs(np.log10(ours) - expected).max():.1e}")
        state, after, words = kenlm.State(), kenlm.State(), predictor.vocabulary.folded
        theirs.BeginSentenceWrite(state)
        seconds, _ = timed(
            lambda: np.argsort([theirs.BaseScore(state, w, after) for w in words]), 3
        )
        print_ratio("top three", timed(lambda: self.model.suggest(""), 100)[0], "KenLM", seconds)

    def methods(self):
        variants = {
            "Stupid Backoff, words only": {"method": "stupid-backoff", "punctuation": False},
            "Stupid Backoff": {"method": "stupid-backoff"},
            "Kneser-Ney alone": {"mix": False},
        }
        for name, settings in variants.items():
            seconds, model = timed(lambda s=settings: lect.NextWordModel(**s).fit(self.files))
            scores = model.test(self.heldout)
            print(f"{name}: {seconds:.1f} s, perplexity {scores.perplexity}")
            print("  " + ", ".join(f"{n} {rate.value:.4f}" for n, rate in scores.rates.items()))

    def learning(self):
        addresses = lect.datasets.load_state_of_the_union()
        for name in PRESIDENTS:
            texts = addresses.filter(pl.col("president").str.contains(name))["text"]
            lines, profile = "\n".join(texts).splitlines(), lect.Profile()
            before = self.model.score(lines)
            after = type_lines(
                lines,
                lambda text, own=profile: self.model.suggest(text, 3, own),
                (),
                lambda text, new, own=profile: own.learn(text, new_line=new),
                keystrokes=False,
            )
            print(f"{name}: {after.words:,} words, top-3 {before:.4f} to {after.top3.value:.4f}")

    def scale(self):
        big = self.folder / "tenfold.txt"
        write_tenfold(self.lines(), big)
        seconds, megabytes, _ = self.command("train", big, "-o", self.folder / "tenfold.lect")
        print(f"tenfold: {seconds:.1f} s ({seconds / self.seconds:.1f}x), {megabytes:.0f} MB")


def write_tenfold(lines, path):
    """Ten times the text, simulated: each copy swaps some words, so that many n-grams are new."""
    words, generator = pl.Series(" \n ".join(lines).split(" ")), np.random.default_rng(0)
    with path.open("w", encoding="utf-8") as stream:
        for _ in range(10):
            places = np.arange(len(words))
            swapped = np.flatnonzero(generator.random(len(words)) < 0.3)
            places[swapped] = generator.permutation(swapped)
            stream.write(words.gather(places).str.join(" ").item())


def latency(name, suggest, texts):
    times = []
    for text in texts:
        start = time.perf_counter()
        suggest(text)
        times.append(time.perf_counter() - start)
    median, slow = np.quantile(times, [0.5, 0.99])
    print(f"{name}: median {1e6 * median:,.0f} µs, 99th percentile {1e6 * slow:,.0f} µs")
    return median


def stupid_backoff(followers):
    """Suggest from `followers(context)`, the words after a context with their counts."""

    def suggest(text):
        history, scores, weight = WORD.findall(text[-200:].lower())[-3:], {}, 1.0
        for start in range(len(history) + 1):
            counts = followers(tuple(history[start:]))
            total = counts.total()
            for word, count in counts.most_common(3):
                scores.setdefault(word, weight * count / total)
            weight *= 0.4
        return sorted(scores, key=scores.get, reverse=True)[:3]

    return suggest


def ngrams(line):
    words = WORD.findall(line.lower())
    return [tuple(words[at : at + n]) for n in (1, 2, 3, 4) for at in range(len(words) - n + 1)]


def marisa(lines):
    import marisa_trie

    counts = Counter(gram for line in lines for gram in ngrams(line))
    keys = ((" ".join(gram[:-1]) + "|" + gram[-1], (n,)) for gram, n in counts.items())
    trie = marisa_trie.RecordTrie("<I", keys)
    commonest = Counter(
        dict(Counter({g[0]: n for g, n in counts.items() if len(g) == 1}).most_common(3))
    )

    def followers(context):
        prefix = " ".join(context) + "|"
        found = trie.items(prefix) if context else ()
        return Counter({key[len(prefix) :]: n for key, (n,) in found}) if context else commonest

    return stupid_backoff(followers)


def nltk(lines):
    from nltk.lm import NgramCounter

    counts = NgramCounter(map(ngrams, lines))
    commonest = Counter(dict(counts.unigrams.most_common(3)))
    return stupid_backoff(lambda context: counts[context] if context else commonest)


def main():
    usual = ["train", "accuracy", "speed", "arpa"]
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=[*usual, "methods", "learning", "scale"])
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.data, Path(folder))
        for part in options.only or usual:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
