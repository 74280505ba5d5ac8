"""Every benchmark in turn, with its default parts. It takes most of an hour on two cores."""

import subprocess
import sys
from pathlib import Path

from timing import parser

SCRIPTS = "classify everyday paths dictionaries authors scale shares coders tabular dialect nextword serve quiz"  # noqa: E501

if __name__ == "__main__":
    data, failed = parser(__doc__).parse_args().data, []
    for name in SCRIPTS.split():
        print(f"\n== {name}", flush=True)
        if subprocess.call([sys.executable, Path(__file__).with_name(f"{name}.py"), data]):
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
