"""Next-word models, writers' profiles and the typing page's routes.

Training is timed beside KenLM if its `lmplz` and `build_binary` are on the path.
"""

import gzip
import random
import shutil
from functools import partial
from itertools import cycle
from shutil import which

from harness import START_UP, case, command, made, script
from peers import nextword as peer
from visitors import Load, route, sending, serving

import lect

LINES = 20_000
CORPUS, SAME = "20,000 lines of blogs, news and tweets", "models of the same 20,000 lines"
PROFILE = "a profile of 1,000 lines"
TRAINER = ("KenLM", peer.lmplz) if which("lmplz") else ("marisa-trie", peer.marisa_train)
NETWORK = (
    "Two thirds of next-word training is the class network, a serial descent that KenLM lacks "
    "and that adds 1.5 points of top-3; fitting the mixture and scoring it are serial too."
)
TWICE = (
    "lect tokenizes, counts with and without held-out lines, and scores itself on one thread; "
    "KenLM splits at spaces and counts once, in C++."
)
EXPLAINING = (
    "An explanation looks up each word's contexts and counts in Python; the peer only suggests."
)
PARSING = (
    "polars splits an ARPA file's lines and numbers its words in separate passes, and lect then "
    "sorts them for searching; KenLM parses in one pass of C++."
)
CHECKING = "Loading checks every index that a kernel will follow; KenLM only maps its file."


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


@made(".txt")
def chinese(bench, path):
    texts = lect.read_table(bench.data / "text/waimai_zh.csv.gz").frame["text"]
    path.write_text("\n".join(texts[: 1190 * bench.scale]), "utf-8")


@made(".txt")
def spaced_chinese(bench, path):
    path.write_text("\n".join(map(" ".join, peer.lines_of(chinese(bench)))), "utf-8")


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


@made(".profile")
def profile(bench, path):
    with lect.Profile(path) as own:
        own.learn(corpus(bench, 1000))


@made(".db")
def stored_lines(bench, path):
    peer.store_lines(path, corpus(bench, 1000))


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
training("NextWordModel.fit", CORPUS, fitting(), threads=True, limit=NETWORK)
training(
    "NextWordModel.fit", "the same, n-grams alone", fitting(mix=False), threads=True, limit=TWICE
)
training(
    "NextWordModel.fit", "1,190 Chinese reviews", fitting(chinese), spaced_chinese, limit=NETWORK
)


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


def personal(bench):
    return partial(our_suggester(bench.at(1)), profile=lect.Profile(profile(bench)))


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
case("NextWordModel.suggest", f"1,000 next words with {PROFILE}", suggesting(personal)).floor(
    "no profile", suggesting(lambda bench: our_suggester(bench.at(1)))
)
case(
    "NextWordModel.predict",
    "1,000 texts",
    lambda b: partial(lect.load(model(b)).predict, beginnings(b, 0, 100)[:1000]),
).peer("marisa-trie", suggesting(marisa))
case(
    "NextWordModel.explain",
    "50 next words",
    suggesting(lambda bench: lect.load(model(bench)).explain, 0, 50),
    limit=EXPLAINING,
).peer("marisa-trie", suggesting(marisa, 0, 50))
for verb in ("predict", "explain"):
    case(
        f"lect nextword {verb}",
        SAME,
        lambda bench, verb=verb: command("nextword", verb, model(bench), "see you "),
        limit=START_UP,
    ).peer("KenLM", lambda b: script(peer.kenlm_predict, packed(b), vocabulary(b), "see you "))

case(
    "lect nextword test",
    "100 lines, key by key",
    lambda b: command("nextword", "test", model(b.at(1)), held(b, 100)),
    limit=START_UP,
).peer("marisa-trie, word by word", lambda b: script(peer.marisa_test, trie(b.at(1)), held(b, 100)))
case(
    "NextWordModel.test",
    "30 lines, key by key",
    lambda bench: partial(lect.load(model(bench.at(1))).test, held(bench, 30)),
).peer(
    "marisa-trie, word by word",
    lambda b: partial(peer.top3, marisa(b.at(1)), peer.lines_of(held(b, 30))),
)

TRIALS = {"methods": ["kneser-ney"], "orders": [2, 4], "samples": [0.3], "sizes": [0.3]}
FOUR = "four models of 3,000 lines"


def comparing(bench):
    return partial(lect.compare_next_word_models, corpus(bench, 3000), **TRIALS)


def compare_command(bench):
    flags = ("--method=kneser-ney", "--orders=2,4", "--samples=0.3", "--sizes=0.3")
    return command("nextword", "compare", corpus(bench, 3000), *flags)


one_model = fitting(lambda bench: corpus(bench, 3000))
case("compare_next_word_models", FOUR, comparing).floor("one model", one_model)
case("lect nextword compare", FOUR, compare_command).floor("one model", one_model)

MODEL = "a model of 20,000 lines"


def copying(source):
    return lambda bench: partial(shutil.copy, source(bench), bench.output("copy"))


case(
    "lect nextword export",
    MODEL,
    lambda bench: command("nextword", "export", model(bench), "-o", bench.output("out.arpa")),
).floor("copying the file", copying(arpa))
case(
    "NextWordModel.to_arpa",
    MODEL,
    lambda bench: partial(lect.load(model(bench)).to_arpa, bench.output("out.arpa")),
).floor("copying the file", copying(arpa))
case(
    "lect nextword import",
    MODEL,
    lambda bench: command("nextword", "import", arpa(bench), "-o", bench.output("in.lect")),
    limit=PARSING,
).peer("KenLM", lambda bench: script(peer.kenlm_model, arpa(bench)))
case(
    "NextWordModel.from_arpa",
    MODEL,
    lambda b: partial(lect.NextWordModel.from_arpa, arpa(b)),
    limit=PARSING,
).peer("KenLM", lambda bench: partial(peer.kenlm_model, arpa(bench)))
case(
    "NextWordModel.save",
    MODEL,
    lambda bench: partial(lect.load(model(bench)).save, bench.output("saved.lect")),
).floor("copying the file", copying(model))
case(
    "load",
    f"a next-word {MODEL[2:]}",
    lambda bench: partial(lect.load, model(bench)),
    limit=CHECKING,
).peer("KenLM", lambda bench: partial(peer.kenlm_model, packed(bench)))


def one_plot(bench):
    from matplotlib.figure import Figure

    def draw():
        figure = Figure()
        figure.subplots().plot([0, 1])
        figure.savefig(bench.output("plot.svg"))

    return draw


for subject, result in {
    "a next-word model": lambda bench: lect.load(model(bench)),
    "a next-word test": lambda bench: lect.load(model(bench)).test(held(bench, 30)),
    f"a comparison of {FOUR}": lambda bench: comparing(bench)(),
}.items():
    case(
        "write_report",
        subject,
        lambda b, result=result: partial(lect.write_report, result(b), b.output("report.html")),
    ).floor("one matplotlib plot", one_plot)


def copied(source, bench):
    return shutil.copy(source(bench), bench.output(f"own{source(bench).suffix}"))


def on_profile(work):
    """A side that opens a copy of the profile, as each command does, and works on it."""

    def side(bench):
        path = copied(profile, bench)

        def run():
            with lect.Profile(path) as own:
                work(own, bench)

        return run

    return side


def learn(bench):
    def run():
        with lect.Profile(bench.output("new.profile")) as own:
            own.learn(text)

    text = corpus(bench, 1000)
    return run


def profile_command(verb, *words):
    return lambda bench: command("nextword", verb, copied(profile, bench), *words)


def by_hand(run, function, *more):
    return lambda bench: run(function, copied(stored_lines, bench), *more)


PLAIN = "lines in SQLite"
case("Profile.learn", "1,000 lines", learn).floor(
    PLAIN, lambda b: lambda: peer.store_lines(b.output("new.db"), corpus(b, 1000))
)
case("Profile.words", PROFILE, on_profile(lambda own, _: own.words())).floor(
    PLAIN, by_hand(partial, peer.count_words)
)
case("Profile.forget", PROFILE, on_profile(lambda own, _: own.forget("London"))).floor(
    PLAIN, by_hand(partial, peer.remove_word, "London")
)
case(
    "lect nextword learn",
    "1,000 lines",
    lambda bench: command(
        *("nextword", "learn", bench.output("new.profile"), corpus(bench, 1000)),
        before=partial(bench.output, "new.profile"),
    ),
).floor(PLAIN, lambda b: script(peer.store_lines, b.output("new.db"), corpus(b, 1000)))
for verb, words, plain in (
    ("words", (), peer.count_words),
    ("forget", ("London",), peer.remove_word),
    ("block", ("London",), peer.remove_word),
):
    case(f"lect nextword {verb}", PROFILE, profile_command(verb, *words)).floor(
        PLAIN, by_hand(script, plain, *words)
    )


def address(bench, path):
    return f"/{model(bench.at(1)).stem}/{path}"


def keystrokes(bench):
    lines = peer.lines_of(held(bench.at(1), 100))
    return [{"text": line[:end]} for line in lines for end in range(len(line))]


def typing(bench):
    server = serving(model(bench.at(1)))
    return sending(server, address(bench, "api/suggest"), keystrokes(bench), 10 * bench.scale)


def with_profiles(path, bodies=lambda _: [{}], visitors=1, anew=False):
    """Visitors who start a profile and teach it a line: at first, or `anew` for each request."""

    def side(bench):
        folder, queue = bench.folder / "profiles", cycle(bodies(bench))
        lines = peer.lines_of(held(bench.at(1), 100))
        start, lesson, timed = (
            address(bench, f"api/{p}") for p in ("profile/start", "learn", path)
        )
        shutil.rmtree(folder, ignore_errors=True)

        async def turn(visitor, number):
            if anew or not number:
                visitor.cookie = b""
                await visitor.send(start, {})
                await visitor.send(lesson, {"text": lines[visitor.number]})
            if timed != start:
                await visitor.send(timed, next(queue))

        server = serving(model(bench.at(1)), "--learn", folder)
        return Load(server, timed, turn, visitors * bench.scale, turns=1000)

    return side


def sentences(bench):
    return [{"text": line} for line in peer.lines_of(held(bench, 100))]


ONE = {"input": "1 visitor", "grows": False}
route("GET typing/", ours=lambda b: sending(serving(model(b)), address(b, "")), **ONE)
route("POST typing/api/suggest", "10 typists at once", typing)
route(
    "POST typing/api/suggest",
    "10 typists at once, each with a new profile",
    with_profiles("suggest", keystrokes, 10),
)
route("POST typing/api/learn", ours=with_profiles("learn", sentences), **ONE)
route("POST typing/api/profile", ours=with_profiles("profile"), **ONE)
route("POST typing/api/profile/start", ours=with_profiles("profile/start", anew=True), **ONE)
route("POST typing/api/profile/erase", ours=with_profiles("profile/erase", anew=True), **ONE)
route(
    "POST typing/api/profile/forget",
    ours=with_profiles("profile/forget", lambda _: [{"word": "the"}]),
    **ONE,
)
