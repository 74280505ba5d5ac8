"""The suite's results as rows: a line each, a ranking of the gaps, and the table in the docs."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness import Case

PEER_AIM, GROWTH_AIM, THREAD_AIM = 2, 12, 1.7
HEAD = (
    "Work | Usual input | Times as fast | Beside | Time | MB | Time at 10× | MB | Two cores | Limit"
)


def duration(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 0.1 else ("ms", 1e3) if seconds >= 1e-4 else ("µs", 1e6)
    return f"{rounded(seconds * factor)} {unit}"


def rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 9.95 else f"{number:#.2g}"


@dataclass(frozen=True)
class Row:
    case: Case
    sides: dict

    @property
    def ours(self) -> dict:
        return self.sides["lect"]

    def rival(self, scale: str) -> tuple[str, float] | None:
        """The fastest other side at a scale, and how many times as fast lect is."""
        others = [
            (self.sides[name][scale]["seconds"] / self.ours[scale]["seconds"], name)
            for name in self.case.peers
            if scale in self.sides.get(name, {}) and scale in self.ours
        ]
        return min(others)[::-1] if others else None

    @property
    def rivals(self) -> list[tuple[str, float]]:
        return list(filter(None, map(self.rival, ("1", "10"))))

    def misses(self) -> list[tuple[float, str]]:
        """Each aim that the row misses, with the factor that it misses by."""
        found = []
        if self.rivals:
            name, ratio = min(self.rivals, key=lambda rival: rival[1])
            found.append((PEER_AIM / ratio, f"{ratio:.2f} times as fast as {name}"))
        if {"1", "10"} <= set(self.ours):
            growth = self.ours["10"]["seconds"] / self.ours["1"]["seconds"]
            found.append((growth / GROWTH_AIM, f"{growth:.1f} times the time at 10x"))
        if gain := self.ours.get("threads"):
            found.append((THREAD_AIM / gain, f"{gain:.2f} times as fast on two cores"))
        return [miss for miss in found if miss[0] > 1]

    def cells(self) -> list[str]:
        sizes = []
        for measured in map(self.ours.get, ("1", "10")):
            if measured is None:
                sizes += ["", ""]
                continue
            tail = f" ({duration(measured['tail'])})" if "tail" in measured else ""
            sizes += [duration(measured["seconds"]) + tail, f"{measured['megabytes']:,.0f}"]
        names = "; ".join(dict.fromkeys(name for name, _ in self.rivals))
        ratios = "; ".join(rounded(ratio) for _, ratio in self.rivals)
        gain = f"{self.ours['threads']:.2f}" if "threads" in self.ours else ""
        if "kernels" in self.ours and self.ours["threads"] < THREAD_AIM:
            gain += f" ({self.ours['kernels']:.2f})"
        return [f"`{self.case.name}`", self.case.input, ratios, names, *sizes, gain]

    def line(self) -> str:
        return " | ".join([*self.cells(), *(f"MISS {text}" for _, text in self.misses())])


def gaps(rows: list[Row]) -> list[str]:
    found = [(factor, text, row.case) for row in rows for factor, text in row.misses()]
    return [
        f"{factor:5.2f}  {case.title}: {text}{'' if case.limit else ' (no limit stated)'}"
        for factor, text, case in sorted(found, key=lambda gap: -gap[0])
    ]


def write_table(rows: list[Row], page: Path) -> None:
    """Replace what stands between the page's two `suite` comments."""
    limits = list(dict.fromkeys(row.case.limit for row in rows if row.misses() and row.case.limit))
    lines = [f"| {HEAD} |", "|---" * len(HEAD.split("|")) + "|"]
    for row in rows:
        limit = limits.index(row.case.limit) + 1 if row.misses() and row.case.limit else ""
        lines.append(f"| {' | '.join(row.cells())} | {limit} |")
    lines += ["", "What limits the rows that miss an aim:", ""]
    lines += [f"{number}. {limit}" for number, limit in enumerate(limits, 1)]
    before, _, after = re.split(r"(?m)^<!-- /?suite -->$", page.read_text())
    table = "\n".join(lines)
    page.write_text(f"{before}<!-- suite -->\n{table}\n<!-- /suite -->{after}")
