"""Dictionaries: every sample loads, and counting beside word vectorising and other counters."""

import re
import tempfile
from functools import partial
from pathlib import Path

import polars as pl
from timing import parser, print_ratio, run_python, timed
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import lect


def look_up(lexicon, texts):
    """The usual few lines of Python, which know no phrases or wildcards."""
    return [sum(lexicon.get(word, 0) for word in re.findall(r"[\w']+", t.lower())) for t in texts]


def main(data):
    for path in sorted((data / "dictionaries").iterdir()):
        found = lect.Dictionary.load(path)
        print(f"{path.name:<24} {len(found):5} entries in {len(found.categories):2} categories")
    names = ["vader", data / "dictionaries/laver-garry.cat", data / "dictionaries/mfd2.0.dic"]
    dictionaries = {Path(name).name: lect.Dictionary.load(name) for name in names}
    lexicon = SentimentIntensityAnalyzer().lexicon
    for name in ("emoji_100k", "movie_reviews", "waimai_zh"):
        texts = lect.read_table(data / f"text/{name}.csv.gz", ["text"]).texts("text")
        vectorizer = lect.TextVectorizer((1, 1), None, weighting="count")
        words = timed(partial(vectorizer.fit_transform, texts), 7)[0]
        for title, dictionary in dictionaries.items():
            ours = timed(partial(dictionary.count, texts), 7)[0]
            print_ratio(f"{name}, {title}", ours, "word vectorising", words)
            if title == "vader":
                theirs = timed(partial(look_up, lexicon, texts))[0]
                print_ratio(f"{name}, {title}", ours, "re and dict", theirs)
    tweets = lect.read_table(data / "text/emoji_100k.csv.gz", ["text"]).frame
    with tempfile.TemporaryDirectory() as folder:
        path, output = Path(folder, "texts.csv"), Path(folder, "out.csv")
        for times in (1, 10):
            pl.concat([tweets] * times).write_csv(path)
            command = ["dictionary", path, "--dictionary", "vader", "-o", output]
            seconds, megabytes, _ = run_python("-m", "lect", *command)
            print(f"lect dictionary, {times}x the tweets: {seconds:.2f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main(parser(__doc__).parse_args().data)
