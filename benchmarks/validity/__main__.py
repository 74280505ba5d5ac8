"""Run as: python -m benchmarks.validity DATA --write docs/figures/validity.md"""

import argparse
import json
import re
import time
from pathlib import Path

from benchmarks.validity import Aim, designs

_TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)


def cell(figure: str, aim: Aim, rate: float) -> str:
    nominal = f" ({aim.nominal:.0%})" if aim.nominal not in (None, 0.95) else ""
    shown = f"{100 * rate:.1f}"
    return f"{figure}{nominal} " + (shown if aim.low <= rate <= aim.high else f"**{shown}**")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="", help="a pattern that designs' names must match")
    parser.add_argument("--keep", type=Path, help="a folder for results, so that runs add up")
    parser.add_argument("--write", type=Path, help="the page whose table to replace")
    args = parser.parse_args()

    rows = ["| Command | Design | Runs | Measured, % |\n", "|---|---|---|---|\n"]
    for design in designs():
        kept = args.keep and args.keep / (re.sub(r"\W+", "-", design.name) + ".json")
        if re.search(args.only, design.name):
            start = time.process_time()
            found = {"runs": args.runs, "rates": design.rates(args.runs, args.data)}
            print(f"{design.name} {found['rates']} {time.process_time() - start:.0f} s", flush=True)
            if kept:
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_text(json.dumps(found))
        elif kept and kept.exists():
            found = json.loads(kept.read_text())
        else:
            continue
        cells = "; ".join(cell(f, design.aims[f], rate) for f, rate in found["rates"].items())
        rows.append(f"| `{design.command}` | {design.title} | {found['runs']} | {cells} |\n")
    if args.write:
        args.write.write_text(_TABLE.sub(lambda _: "".join(rows), args.write.read_text(), 1))


main()
