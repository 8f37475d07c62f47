"""Runs the benchmarks and prints one table: `python -m benchmarks [NAME...]`.

A benchmark is a module here with `async def measure()`, which returns rows of name, value and unit.
Each runs in a process of its own, so that none inherits another's memory or caches. Those that need
real pods all use the cluster named by KUBEHAND_TEST_KUBECONFIG, which `make bench` provides.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FOLDER = Path(__file__).parent
ONLY_WHEN_NAMED = ("faults", "soak")
_MEASURE = """import asyncio, importlib, json, pathlib, sys
rows = asyncio.run(importlib.import_module("benchmarks." + sys.argv[1]).measure())
pathlib.Path(sys.argv[2]).write_text(json.dumps(rows, default=float))
"""


def rows_of(name):
    """None if the benchmark failed. What it prints goes to standard error, away from the table."""
    with tempfile.NamedTemporaryFile("r") as result:
        command = [sys.executable, "-c", _MEASURE, name, result.name]
        failed = subprocess.run(command, cwd=FOLDER.parent, stdout=sys.stderr).returncode
        return None if failed else json.load(result)


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def main():
    known = sorted(
        path.stem for path in FOLDER.glob("[!_]*.py") if "\nasync def measure(" in path.read_text()
    )
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names or [name for name in known if name not in ONLY_WHEN_NAMED]
    if unknown := set(names) - set(known):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}. Choose from {', '.join(known)}.")
    results = {}
    for name in names:
        started = time.monotonic()
        results[name] = rows_of(name)
        print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    width = max((len(row[0]) for rows in results.values() for row in rows or ()), default=0)
    for name, rows in results.items():
        for label, value, unit in rows or ():
            print(f"{name:12}{label:{width}}{figure(value):>12} {unit}".rstrip())
    if failed := [name for name, rows in results.items() if rows is None]:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
