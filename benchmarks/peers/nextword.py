"""Next words from KenLM, and corrections from SymSpell."""

import csv
import gzip
import pickle
import re
import subprocess
from collections import defaultdict
from heapq import nlargest
from pathlib import Path

WORD = re.compile(r"[\w'@#]+")
TOKEN = re.compile(r"[\w'@#]+|\.+|[^\w\s]")


def lmplz(text, output):
    """KenLM's Kneser-Ney 4-grams without singletons, packed for querying. It splits at spaces."""
    arpa, quietly = f"{output}.arpa", {"check": True, "capture_output": True}
    settings = ["-o", "4", "-S", "400M", "--prune", "0", "1", "--discount_fallback"]
    subprocess.run(["lmplz", *settings, "--text", text, "--arpa", arpa], **quietly)
    pack(arpa, output)


def pack(arpa, output):
    subprocess.run(["build_binary", arpa, output], check=True, capture_output=True)


def write_shortlists(arpa, output):
    """KenLM scores but doesn't search, so this keeps each context's three likeliest words."""
    followers = defaultdict(list)
    with Path(arpa).open(encoding="utf-8") as lines:
        for line in lines:
            if len(fields := line.rstrip("\n").split("\t")) > 1:
                context, _, word = fields[1].rpartition(" ")
                if WORD.match(word):
                    followers[context].append((float(fields[0]), word))
    best = {context: [word for _, word in nlargest(3, seen)] for context, seen in followers.items()}
    Path(output).write_bytes(pickle.dumps(best))


def kenlm_suggester(path, shortlists):
    """The next word: KenLM ranks the shortlists of the text's last zero to three tokens."""
    import kenlm

    settings = kenlm.Config()
    settings.show_progress = False
    model, best = kenlm.Model(str(path), settings), pickle.loads(Path(shortlists).read_bytes())

    def suggest(text):
        history = ["<s>", *TOKEN.findall(text[-80:].lower().replace("’", "'"))][-3:]
        state, after, words = kenlm.State(), kenlm.State(), dict.fromkeys(best[""])
        model.NullContextWrite(state)
        for at, token in enumerate(history):
            model.BaseScore(state, token, after)
            state, after = after, state
            words |= dict.fromkeys(best.get(" ".join(history[at:]), ()))
        return sorted(words, key=lambda word: -model.BaseScore(state, word, after))[:3]

    return suggest


def kenlm_predict(path, shortlists, text):
    print(kenlm_suggester(path, shortlists)(text))


def symspell_corrector(closest):
    """With its own English word list: all words within two edits, or only the closest of them."""
    import symspellpy

    peer = symspellpy.SymSpell()
    words = Path(symspellpy.__file__).with_name("frequency_dictionary_en_82_765.txt")
    peer.load_dictionary(words, 0, 1)
    verbosity = symspellpy.Verbosity.CLOSEST if closest else symspellpy.Verbosity.ALL
    return lambda typed: [found.term for found in peer.lookup(typed, verbosity)[:3]]


def read_typos(path):
    """Rows of the text before a misspelling, the misspelling and the word meant."""
    with gzip.open(path, "rt", encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream))[1:]
