"""Time what users wait for, beside peers and at two sizes, and rank the gaps.

Results and inputs stay in the folder given by --keep, so that a run of some cases updates the rest.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import cases
import ranking
from harness import CASES, Bench, Case, gain_from_cores, measure
from timing import parser

# A peer that takes longer at the usual size isn't run at ten times that.
PEER_SECONDS = 3.0


def run_side(bench: Bench, case: Case, side: str) -> dict:
    """Measure in a fresh interpreter; once more if kernels were compiled meanwhile."""
    arguments = [bench.data, "--keep", bench.folder, "--measure", case.title, side, bench.scale]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    for _ in range(2):
        before = last_compiled()
        done = subprocess.run(
            [sys.executable, __file__, *map(str, arguments)],
            capture_output=True,
            text=True,
            env=environment,
        )
        if done.returncode:
            raise RuntimeError(f"{case.title} failed for {side}:\n{done.stderr[-3000:]}")
        if last_compiled() == before:
            break
    return json.loads(done.stdout.splitlines()[-1])


def last_compiled() -> float:
    kernels = Path(find_spec("lect").origin).parent.rglob("*.nbi")
    return max((path.stat().st_mtime for path in kernels), default=0)


def run_case(bench: Bench, case: Case, options) -> dict:
    """Each side's measurements by scale."""
    scales = options.scales
    found: dict[str, dict] = {"lect": {}}
    for scale in scales:
        for side in ("lect", *(() if options.no_peers else case.peers)):
            usual = found.setdefault(side, {}).get("1", {"seconds": 0})
            if side == "lect" or usual["seconds"] < PEER_SECONDS:
                found[side][str(scale)] = run_side(bench.at(scale), case, side)
    if case.threads and scales:
        found["lect"] |= run_side(bench.at(scales[-1]), case, "threads")
    return found


def run(options, folder: Path) -> int:
    bench, kept, failures = Bench(options.data.resolve(), folder, 1), folder / "results.json", 0
    if options.measure:
        title, side, scale = options.measure
        case = CASES[title]
        work = case.peers.get(side, case.ours)(bench.at(int(scale)))
        found = gain_from_cores(work) if side == "threads" else measure(work, side != "lect")
        print("\n" + json.dumps(found))
        return 0
    results = json.loads(kept.read_text()) if kept.exists() else {}
    for title, case in CASES.items():
        if re.search(options.only, f"{case.task} {title}"):
            try:
                results[title] = run_case(bench, case, options)
            except RuntimeError as error:
                print(error, file=sys.stderr)
                failures += 1
                continue
            kept.write_text(json.dumps(results, indent=1))
            print(ranking.Row(case, results[title]).line(), flush=True)
    rows = [ranking.Row(case, results[title]) for title, case in CASES.items() if title in results]
    if options.rank:
        print("\n".join(ranking.gaps(rows)))
    if options.write:
        ranking.write_table(rows, options.write)
    return failures


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", default="", help="a pattern of the cases' task, name or input")
    options.add_argument("--keep", type=Path, help="a folder for inputs and results")
    options.add_argument("--scales", type=int, nargs="+", choices=(1, 10), default=(1, 10))
    options.add_argument("--no-peers", action="store_true", help="time lect alone")
    options.add_argument("--rank", action="store_true", help="list the gaps, worst first")
    options.add_argument("--write", type=Path, help="a Markdown page whose table to replace")
    options.add_argument("--measure", nargs=3, help="one CASE, SIDE and SCALE, in this process")
    arguments = options.parse_args()
    cases.load()
    with tempfile.TemporaryDirectory() as scratch:
        (arguments.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        sys.exit(min(run(arguments, (arguments.keep or Path(scratch)).resolve()), 1))
