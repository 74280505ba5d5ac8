"""Corrections beside SymSpell, case, phrases, and a pretrained model beside transformers.

By default: corrections, case and phrases. The other parts need the `pretrained` extra.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from functools import cached_property
from pathlib import Path

import numpy as np
from peers.nextword import read_typos, symspell_corrector
from timing import parser, print_ratio, run_python

import lect
from lect.nextword.evaluation import word_spans
from lect.text.tokens import normalize

SENTENCES = 30


def each_timed(work, inputs):
    """Each result, and the median and total of the seconds."""
    results, seconds = [], []
    for item in inputs:
        start = time.perf_counter()
        results.append(work(item))
        seconds.append(time.perf_counter() - start)
    return results, np.median(seconds), sum(seconds)


class Bench:
    def __init__(self, options):
        self.options, self.data = options, options.data / "nextword"
        self.held = list(map(normalize, (self.data / "heldout.txt").read_text("utf-8").split("\n")))

    def trained(self, name, files=True, **settings):
        path = self.options.models / f"{name}.lect"
        if not path.exists():
            texts = sorted(self.data.glob("*.txt.gz")) if files else None
            lect.NextWordModel(**settings).fit(texts).save(path)
        return path

    @cached_property
    def model(self):
        return lect.load(self.trained("ngrams"))

    def corrections(self):
        rows = read_typos(self.data / "typos.csv.gz")
        within_two, closest = symspell_corrector(False), symspell_corrector(True)
        sides = {
            "lect": lambda row: self.model.suggest(row[0] + row[1]),
            "SymSpell, all within two edits": lambda row: within_two(row[1]),
            "SymSpell, the closest": lambda row: closest(row[1]),
        }
        for name, correct in sides.items():
            correct(("a ", "becuse"))
            found, median, _ = each_timed(correct, rows)
            offered = [[word.lower() for word in words[:3]] for words in found]
            hits = [(o[:1] == [r[2]], r[2] in o) for o, r in zip(offered, rows, strict=True)]
            first, three = np.mean(hits, axis=0)
            print(f"{name}: first {first:.1%}, among three {three:.1%}, {1e3 * median:.2f} ms")
        texts = [line[:start] for line in self.held for start, _ in word_spans(line)]
        print(f"a next word: {1e6 * each_timed(self.model.suggest, texts)[1]:.0f} µs")

    def case(self):
        """Of the words that are found in mid-sentence, other than I, those in the right case."""
        right = {True: [], False: []}
        for line in self.held:
            for start, end in word_spans(line):
                word, inner = line[start:end], re.search(r"[\w,] $", line[:start])
                if inner and end < len(line) and word.partition("'")[0] != "I":
                    found = [
                        s for s in self.model.suggest(line[:start]) if s.lower() == word.lower()
                    ]
                    right[word[0].isupper()] += [offered == word for offered in found[:1]]
        for name, hits in zip(("capitalised", "other"), right.values(), strict=True):
            print(f"{name}: {np.mean(hits):.1%} of {len(hits):,} have the right case")

    def phrases(self):
        """A typist takes the longest suggestion that is right, for one key with its space."""
        for phrases in (False, True):
            keys = pressed = 0
            for line in self.held:
                spans, lower, done = list(word_spans(line)), line.lower(), 0
                ends = {end for _, end in spans}
                for start, end in spans:
                    keys += end - start + 1
                    for cursor in range(start, end + 1) if start >= done else ():
                        pressed += 1
                        offered = self.model.complete(line[:cursor], phrases=phrases)
                        texts = (found.text.lower() for found in offered)
                        reached = {
                            start + len(t) for t in texts if lower.startswith(t, start)
                        } & ends
                        if reached:
                            done = max(reached)
                            break
            print(
                f"keys saved {'with' if phrases else 'without'} phrases: {1 - pressed / keys:.2%}"
            )

    def _test(self, path):
        arguments = ("nextword", "test", path, self.data / "heldout.txt", "--json")
        _, megabytes, output = run_python("-m", "lect", *arguments)
        scores = {k: v for k, v in json.loads(output).items() if isinstance(v, float)}
        print(", ".join(f"{k} {v:.4f}" for k, v in scores.items()), f"; {megabytes:.0f} MB")

    def pretrained(self):
        self._test(self.trained("pretrained", pretrained=True))

    def no_corpus(self):
        self._test(self.trained("no-corpus", files=False, pretrained=True))

    def sentences(self):
        """Suggestions after every key of some lines, with none of them taken."""
        lines = [line for line in self.held if 40 < len(line) < 200][:SENTENCES]
        model = lect.load(self.trained("pretrained", pretrained=True))
        for text in ("Warm up (", "Warm up wiht"):
            model.suggest(text)
        texts = [line[:end] for line in lines for end in range(len(line))]
        seconds = np.array([each_timed(model.suggest, [text])[2] for text in texts])
        spaced, inner = ([bool(re.search(p, t)) for t in texts] for p in (r" $", r"\w$"))
        space, key = 1e3 * np.median(seconds[spaced]), 1e3 * np.median(seconds[inner])
        print(f"{space:.1f} ms after a space and {key:.1f} ms inside a word, at the median")
        peer = [self.options.peers, Path(__file__).parent / "peers" / "language_model.py"]
        done = subprocess.run(peer, input=json.dumps(lines), stdout=subprocess.PIPE, text=True)
        for name, theirs in json.loads(done.stdout).items():
            print_ratio(f"typing {len(texts):,} keys", seconds.sum(), name, theirs)


def main():
    usual = ["corrections", "case", "phrases"]
    arguments = parser(__doc__)
    choices = [*usual, "pretrained", "no_corpus", "sentences"]
    arguments.add_argument("--only", nargs="+", choices=choices, default=usual)
    arguments.add_argument("--models", type=Path, help="a folder to keep the trained models in")
    arguments.add_argument("--peers", default=sys.executable, help="a Python with transformers")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.models = options.models or Path(folder)
        bench = Bench(options)
        for part in options.only:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
