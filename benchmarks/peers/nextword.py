"""Next-word models from KenLM, marisa-trie and NLTK, and a profile kept in SQLite."""

import re
import subprocess
from collections import Counter
from heapq import nlargest
from pathlib import Path

WORD = re.compile(r"[\w'@#]+")


def lmplz(text, output):
    """KenLM's Kneser-Ney 4-grams without singletons, packed for querying. It splits at spaces."""
    arpa, quietly = f"{output}.arpa", {"check": True, "capture_output": True}
    settings = ["-o", "4", "-S", "400M", "--prune", "0", "1", "--discount_fallback"]
    subprocess.run(["lmplz", *settings, "--text", text, "--arpa", arpa], **quietly)
    pack(arpa, output)


def pack(arpa, output):
    subprocess.run(["build_binary", arpa, output], check=True, capture_output=True)


def kenlm_model(path):
    import kenlm

    settings = kenlm.Config()
    settings.show_progress = False
    return kenlm.Model(str(path), settings)


def kenlm_suggester(path, words):
    """KenLM has no search, so every word that fits is scored."""
    import kenlm

    model, words = kenlm_model(path), Path(words).read_text("utf-8").split("\n")

    def suggest(text):
        *history, typed = [*WORD.findall(text.lower()), *[""] * (not WORD.match(text[-1:]))]
        state, after = kenlm.State(), kenlm.State()
        model.BeginSentenceWrite(state)
        for word in history[-3:]:
            model.BaseScore(state, word, after)
            state, after = after, state
        fitting = [word for word in words if word.startswith(typed)] if typed else words
        return nlargest(3, fitting, key=lambda word: model.BaseScore(state, word, after))

    return suggest


def kenlm_predict(path, words, text):
    print(kenlm_suggester(path, words)(text))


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


def lines_of(path):
    return Path(path).read_text("utf-8").splitlines()


def marisa_train(text, output):
    import marisa_trie

    counts = Counter(gram for line in lines_of(text) for gram in ngrams(line))
    keys = ((" ".join(gram[:-1]) + "|" + gram[-1], (n,)) for gram, n in counts.items())
    words = Counter({gram[0]: n for gram, n in counts.items() if len(gram) == 1})
    commonest = [(f"^|{word}", (n,)) for word, n in words.most_common(3)]
    marisa_trie.RecordTrie("<I", [*keys, *commonest]).save(str(output))


def marisa_suggester(path):
    import marisa_trie

    trie = marisa_trie.RecordTrie("<I").mmap(str(path))

    def followers(context):
        prefix = f"{' '.join(context) or '^'}|"
        return Counter({key[len(prefix) :]: n for key, (n,) in trie.items(prefix)})

    return stupid_backoff(followers)


def nltk_suggester(text):
    from nltk.lm import NgramCounter

    counts = NgramCounter(map(ngrams, lines_of(text)))
    commonest = Counter(dict(counts.unigrams.most_common(3)))
    return stupid_backoff(lambda context: counts[context] if context else commonest)


def top3(suggest, lines):
    """The share of words among the three suggested, before any letter is typed."""
    words = ((line, word) for line in lines for word in WORD.finditer(line))
    hits = [word[0].lower() in suggest(line[: word.start()]) for line, word in words]
    return sum(hits) / len(hits)


def marisa_test(path, text):
    print(top3(marisa_suggester(path), lines_of(text)))
