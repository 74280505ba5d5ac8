"""Agreement, merging and coding rounds. All codes are simulated."""

import json
import shutil
from functools import partial
from importlib import import_module
from itertools import count

from harness import Process, case, command, made, script
from timing import timed
from visitors import Load, peak_megabytes, route, serving, started

import lect

DESIGNS = {
    "crowd": {"items": 20_000, "coders": 1000, "per_item": 5, "labels": 5},
    "topics": {"items": 2000, "coders": 40, "per_item": 3, "labels": 300},
    "scores": {"items": 5000, "coders": 200, "per_item": 4, "labels": 31},
}
CROWD, TOPICS = "100,000 simulated codes by 1,000 coders", "6,000 simulated codes, 300 labels"
SCORES, ROUND = "20,000 simulated scores from 0 to 30", "10,000 tweets"
LABELS = ["a", "b"]
STEPS = "Each step has three short threaded passes, and one thread fits the prior between them."
MORE = (
    "lect also checks the ids and repeats, and draws 1,000 bootstrap samples; krippendorff gives "
    "one number."
)


def peers():
    return import_module("peers.coders")


@made(".csv")
def codes(bench, path, design):
    from coders import simulated

    sizes = DESIGNS[design] | {"items": DESIGNS[design]["items"] * bench.scale}
    simulated(**sizes, seed=9).write_csv(path)


def ours(work, design, **settings):
    def side(bench):
        import polars as pl

        return partial(work, pl.read_csv(codes(bench, design)), **settings)

    return side


def theirs(name, design, *arguments):
    def side(bench):
        import pandas as pd

        return partial(getattr(peers(), name), pd.read_csv(codes(bench, design)), *arguments)

    return side


def alpha(table, **settings):
    return lect.coder_agreement(table, **settings).alpha


def merge(table, **settings):
    return lect.merge_codes(table, **settings)


case(
    "lect coders agree",
    CROWD,
    lambda b: command("coders", "agree", codes(b, "crowd")),
    limit=f"{MORE} The command adds tables by label, coder and pair.",
).peer("krippendorff", lambda bench: script(peers().alpha_file, codes(bench, "crowd")))
case("coder_agreement", f"alpha of {CROWD}", ours(alpha, "crowd"), limit=MORE).peer(
    "krippendorff", theirs("alpha", "crowd")
)
case(
    "coder_agreement", f"alpha of {SCORES}", ours(alpha, "scores", level="interval"), limit=MORE
).peer("krippendorff", theirs("alpha", "scores", "interval"))
case(
    "Agreement.to_dict",
    f"every figure for {TOPICS}",
    ours(lambda table: lect.coder_agreement(table, level="nominal").to_dict(), "topics"),
).floor("lect's alpha", ours(alpha, "topics", level="nominal"))
case(
    "lect coders merge",
    CROWD,
    lambda bench: command("coders", "merge", codes(bench, "crowd"), "-o", bench.output("one.csv")),
).peer("crowd-kit", lambda b: script(peers().merge_file, codes(b, "crowd"), b.output("one.csv")))
case("merge_codes", CROWD, ours(merge, "crowd")).peer("crowd-kit", theirs("merge", "crowd"))
case("merge_codes", TOPICS, ours(merge, "topics", level="nominal"), threads=True, limit=STEPS).peer(
    "crowd-kit", theirs("merge", "topics")
)
case(
    "merge_codes",
    SCORES,
    ours(merge, "scores", method="mean"),
    limit="lect also checks the codes, and estimates each coder's noise and each item's error.",
).peer("ridge regression", theirs("mixed_model", "scores"))


def reporting(make):
    def side(bench):
        table = lect.read_table(codes(bench, "crowd"))
        return lambda: lect.write_report(make()(table), bench.output("codes.html"))

    return side


def two_panels(bench):
    return import_module("cases.tables").empty_panels(2)(bench)


for what, make in (("agreement", lambda: lect.coder_agreement), ("merge", lambda: merge)):
    case("write_report", f"the {what} of {CROWD}", reporting(make)).floor(
        "empty panels", two_panels
    )


@made(".csv")
def tweets(bench, path):
    import polars as pl

    rows = pl.read_csv(bench.data / "text/emoji_100k.csv.gz", infer_schema=False)
    rows.select("text").sample(10_000 * bench.scale, with_replacement=True, seed=0).write_csv(path)


@made(".db")
def coding_round(bench, path):
    """A round of which one coder has coded a tenth."""
    opened = lect.CodingRound.start(path, tweets(bench), "text", LABELS)
    coder = opened.join("ann")
    state = opened.current(coder)
    for _ in range(1000 * bench.scale):
        state = opened.code(coder, state["item"], "a")
    opened.close()


def copied_round(bench):
    return shutil.copy(coding_round(bench), bench.output("round.db"))


def start(bench):
    table = lect.read_table(tweets(bench))
    return lambda: lect.CodingRound.start(bench.output("new.db"), table, "text", LABELS).close()


def store_with_pandas(bench):
    import pandas as pd

    table = pd.read_csv(tweets(bench))
    return lambda: peers().store(table, bench.output("new.db"))


def code(bench):
    opened = lect.CodingRound(copied_round(bench))
    coder = opened.join("ann")
    states = [opened.current(coder)]
    return lambda: states.append(opened.code(coder, states.pop()["item"], "a"))


def one_commit(bench):
    import sqlite3

    connection = sqlite3.connect(copied_round(bench), isolation_level=None)
    numbers = count()
    return lambda: connection.execute("REPLACE INTO settings VALUES ('n', ?)", [next(numbers)])


class UntilServing(Process):
    def measure(self):
        def once():
            self.before()
            with started(self.arguments) as (_, pid):
                return peak_megabytes(pid)

        return dict(zip(("seconds", "megabytes"), timed(once, 2), strict=True))


def label_command(bench):
    words = ("coders", "label", tweets(bench), "--text=text", "--labels=a,b", "--port=0")
    words += ("--no-open", "-o", bench.output("new.db"))
    return UntilServing(command(*words).arguments, lambda: bench.output("new.db"))


def bare_server(bench):
    return UntilServing(("-c", import_module("visitors").BARE))


case("lect coders label", f"{ROUND}; start and stop", label_command).floor(
    "a bare server", bare_server
)
case("CodingRound.start", ROUND, start).floor("pandas' to_sql", store_with_pandas)
case("CodingRound.code", f"a coder's 1,000th of {ROUND}", code).floor("one commit", one_commit)
case(
    "CodingRound.to_frame", "1,000 codes", lambda b: lect.CodingRound(copied_round(b)).to_frame
).floor("pandas' read_sql", lambda bench: partial(peers().export, copied_round(bench)))


async def join(visitor):
    return await visitor.send("/round/api/join", {"name": f"coder {visitor.number}"})


def coding(path, visitors=1):
    """Coders who join, and then ask for `path` again and again."""
    items = {}

    async def turn(visitor, number):
        if not number:
            items[visitor.number] = json.loads(await join(visitor))["item"]
        if path == "api/join":
            await join(visitor)
        elif path in ("api/code", "api/undo"):
            body = {"item": items[visitor.number], "label": "a"}
            answer = await visitor.send("/round/api/code", body)
            if path == "api/undo":
                answer = await visitor.send("/round/api/undo", {})
            items[visitor.number] = json.loads(answer)["item"]
        else:
            await visitor.send(f"/round/{path}", {} if path.startswith("api") else None)

    return lambda bench: Load(serving(copied_round(bench)), f"/round/{path}", turn, visitors)


route("POST coding/api/code", f"{ROUND}, 10 coders at once", coding("api/code", 10))
route("GET coding/export", "1,000 codes", coding("export"))
for path in ("", "progress", "api/join", "api/current", "api/undo", "api/leave"):
    route(f"{'POST' if '/' in path else 'GET'} coding/{path}", ROUND, coding(path))
