"""Times every command and Python function on a small and a large input, and prints a Markdown table.

    python benchmarks/commands.py [--only WORD] [--seed N]

The inputs are made from the seed. Small: 49 rules and 500 rows. Large: 1,331 rules and 200,000 rows.
A cold run has an empty cache folder. The first call in Python includes the imports, and the second does not.
"""

import argparse
import itertools
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fuzzyforge.cli.main import COMMANDS

# Inputs, terms on each, and rows.
SIZES = {"small": (2, 7, 500), "large": (3, 11, 200_000)}
PLANT = Path(__file__).resolve().parent.parent / "examples/plants/heater.toml"
TWO_CALLS = """
import time
for _ in range(2):
    start = time.perf_counter()
    import fuzzyforge
    fuzzyforge.{call}
    print(time.perf_counter() - start)
"""


def variable_text(section: str, terms: int, random: np.random.Generator) -> str:
    peaks = np.linspace(-1, 1, terms)
    peaks[1:-1] += random.uniform(-0.5, 0.5, terms - 2) / terms
    feet = [-1.0, *peaks.round(4).tolist(), 1.0]
    lines = [f"terms.t{at} = {{ triangle = {feet[at : at + 3]} }}" for at in range(terms)]
    return "\n".join([f"[{section}]", "range = [-1, 1]", *lines, ""])


def write_inputs(size: str, folder: Path, random: np.random.Generator) -> None:
    inputs, terms, rows = SIZES[size]
    names = [f"x{at}" for at in range(inputs)]
    rules = [
        f"if {' and '.join(map('{} is t{}'.format, names, cell))} then y is t{round(sum(cell) / inputs)}"
        for cell in itertools.product(range(terms), repeat=inputs)
    ]
    sections = [variable_text(each, terms, random) for each in (*(f"inputs.{name}" for name in names), "outputs.y")]
    (folder / f"{size}.toml").write_text("\n".join([f'format = 1\nkind = "mamdani"\nrules = {rules}', *sections]))
    values = random.uniform(-1, 1, (rows, inputs))
    target = np.tanh(2 * values[:, 0]) * np.cos(values[:, 1:].sum(axis=1)) + random.normal(0, 0.02, rows)
    header = ",".join([*names, "y"])
    np.savetxt(folder / f"{size}.csv", np.column_stack([values, target]), "%.5f", ",", header=header, comments="")


def jobs() -> Iterator[tuple[list[str], str]]:
    """Each command's words, and the same job in Python."""
    for size, (inputs, _, _) in SIZES.items():
        file, table = f"{size}.toml", f"{size}.csv"
        point = [f"x{at}=0.3" for at in range(inputs)]
        for words, call in (
            (f"eval {file} {table}", f"eval({file!r}, {table!r})"),
            (f"eval {file} {table} --fixed", f"eval({file!r}, {table!r}, fixed=True)"),
            (f"convert {file} -o {size}.fcl", f"convert({file!r}, '{size}.fcl')"),
            (f"generate {file} -o c", f"generate({file!r}, 'c')"),
            (f"verify {file} --code c", f"verify({file!r}, 'c')"),
            (f"explain {file} {' '.join(point)}", f"explain({file!r}, {', '.join(point)})"),
            (f"profile {file} --target atmega328p", f"profile({file!r}, 'atmega328p')"),
            (f"report {file} --table {table} -o page.html", f"report({file!r}, 'page.html', table={table!r})"),
            (f"tune {table} -o tuned.toml", f"tune({table!r})"),
            (f"build {table} -o built", f"build({table!r}, 'built')"),
        ):
            yield words.split(), call
    yield ["build", "--plant", PLANT.name, "-o", "loop"], f"build(plant={PLANT.name!r}, output='loop')"


def timed(arguments: list[str], folder: Path, cache: str) -> tuple[float, float, str]:
    """Wall seconds, CPU seconds and the output of one Python process."""
    environment = os.environ | {"XDG_CACHE_HOME": cache}
    start, cpu_before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(arguments)} failed:\n{done.stderr}")
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_before, done.stdout


def print_row(words: list[str], call: str | None, folder: Path) -> None:
    with TemporaryDirectory() as cache:
        cold, warm = (timed(["-m", "fuzzyforge", *words], folder, cache) for _ in range(2))
        calls = timed(["-c", TWO_CALLS.format(call=call)], folder, cache)[2].split() if call else []
    cells = [f"{float(seconds):.2f}" for seconds in (cold[0], warm[0], warm[1], *calls)]
    print(f"| `{' '.join(words)}` | {' | '.join([*cells, '', ''][:5])} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", metavar="WORD", help="only the commands that contain this")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| Seconds | Cold | Warm | Warm, CPU | Python, first call | Second call |\n|---|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / PLANT.name).write_bytes(PLANT.read_bytes())
        for size in SIZES:
            write_inputs(size, folder, np.random.default_rng(arguments.seed))
            timed(["-m", "fuzzyforge", "generate", f"{size}.toml", "-o", "c"], folder, scratch)
        for words, call in [*(([name, "--help"], None) for name in COMMANDS), *jobs()]:
            if arguments.only in " ".join(words):
                print_row(words, call, folder)


if __name__ == "__main__":
    main()
