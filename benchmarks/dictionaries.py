"""Dictionaries: whether the samples of every format load."""

from timing import parser

import lect

if __name__ == "__main__":
    for path in sorted((parser(__doc__).parse_args().data / "dictionaries").iterdir()):
        found = lect.Dictionary.load(path)
        print(f"{path.name:<24} {len(found):5} entries in {len(found.categories):2} categories")
