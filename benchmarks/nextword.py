"""The accuracy of next-word models, and the time to train on the whole corpus.

By default: train, accuracy and arpa. Slower parts run only when named with --only.
"""

import gzip
import json
import random
import tempfile
from pathlib import Path
from shutil import which

import numpy as np
import polars as pl
from peers.nextword import kenlm_suggester, lmplz, write_shortlists
from timing import parser, print_ratio, run_python, timed

import lect
from lect.nextword.evaluation import situations, type_lines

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
        size = self.path.stat().st_size / 1e6
        print(f"train: {self.seconds:.1f} s, {self.megabytes:.0f} MB; the file has {size:.1f} MB")
        if which("lmplz"):
            text = self.folder / "all.txt"
            text.write_text("\n".join(self.lines()), "utf-8")
            theirs = timed(lambda: lmplz(text, self.folder / "model.kenlm"))[0]
            print_ratio("train", self.seconds, "KenLM", theirs)
            alone = self.command("train", text, "--no-mix", "-o", self.folder / "alone.lect")[0]
            print_ratio("train, n-grams alone", alone, "KenLM", theirs)

    def accuracy(self):
        for flags in ([], ["--learn"]):
            seconds, _, output = self.command("test", self.path, self.heldout, "--json", *flags)
            scores = json.loads(output)
            names = ("top1", "top3", "score", "keystroke_savings", "perplexity")
            figures = ", ".join(f"{n} {scores[n]:.4f}" for n in names if scores[n] is not None)
            print(f"test {' '.join(flags)}: {figures}; {seconds:.1f} s")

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
        write_shortlists(arpa, self.folder / "shortlists")
        sides = {"lect": self.model.suggest}
        sides["KenLM"] = kenlm_suggester(arpa, self.folder / "shortlists")
        for name, suggest in sides.items():
            scores = type_lines(self.held, suggest, (), keystrokes=False)
            figures = f"top-1 {scores.top1:.2%}, top-3 {scores.top3:.2%}"
            print(f"{name}: {figures}, {scores.median_microseconds:.0f} µs")

    def methods(self):
        variants = {
            "Stupid Backoff, words only": {"method": "stupid-backoff", "punctuation": False},
            "Stupid Backoff": {"method": "stupid-backoff"},
            "Kneser-Ney alone": {"mix": False},
        }
        for name, settings in variants.items():
            seconds, model = timed(lambda s=settings: lect.NextWordModel(**s).fit(self.files))
            scores = model.test(self.heldout)
            print(f"{name}: {seconds:.1f} s, perplexity {scores.facts['perplexity']}")
            print(
                "  "
                + ", ".join(f"{n} {rate.value:.4f}" for n, rate in scores.scores.overall.items())
            )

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
            words, top3 = after.words, after.top3.value
            print(f"{name}: {words:,} words, top-3 {before:.4f} to {top3:.4f}")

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


def main():
    usual = ["train", "accuracy", "arpa"]
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=[*usual, "methods", "learning", "scale"])
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.data, Path(folder))
        for part in options.only or usual:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
