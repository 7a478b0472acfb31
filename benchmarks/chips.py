"""What the generated C costs on simulated chips, as the Markdown tables of docs/benchmarks.md.

    python benchmarks/chips.py [reference] [seeds] [width] [wild] [tables]
    python benchmarks/chips.py --record      # accepts today's counts as those that the tests hold the C to

The counts are deterministic. `reference`, `wild` and `tables` read ../shared.
"""

import argparse
import csv
import json
import statistics
from pathlib import Path

from families import family

import fuzzyforge
from fuzzyforge.api.generate import verified_files
from fuzzyforge.api.profile import profile_verified
from fuzzyforge.codegen.profiling import TARGETS
from fuzzyforge.sources import load_controller
from fuzzyforge.tuner.errors import FuzzyforgeError

SHARED = Path(__file__).resolve().parents[2] / "shared"
RECORD = Path(__file__).with_name("chips.json")
AVR, M0, M4, RV32 = TARGETS

# The reference controllers, and the family of each one's shape.
REFERENCE = {
    "pd3_mamdani": {"terms": 3, "output_terms": 3},
    "pd7_mamdani": {},
    "pd7_loose_mamdani": {"shape": "loose"},
    "pid5_mamdani": {"terms": 5, "inputs": 3},
    "pd7_sugeno": {"kind": "sugeno"},
}
WIDTH = {
    "Mamdani 7x7": {},
    "Mamdani 21x21": {"terms": 21},
    "Mamdani 21x21, 21 output terms": {"terms": 21, "output_terms": 21},
    "Mamdani 7x7, 101 samples": {"samples": 101},
    "Mamdani 7x7, trapezoids": {"shape": "trapezoid"},
    "Mamdani 7x7, three outputs": {"outputs": 3},
    "Mamdani 7x7, half of the rules": {"keep": 0.5},
    "Mamdani, 1 input of 7 terms": {"inputs": 1},
    "Mamdani, 4 inputs of 3 terms": {"terms": 3, "inputs": 4},
    "Mamdani, 5 inputs of 3 terms": {"terms": 3, "inputs": 5},
    "Sugeno 7x7": {"kind": "sugeno"},
    "Sugeno 21x21": {"kind": "sugeno", "terms": 21},
    "Sugeno 7x7, linear": {"kind": "linear"},
    "Sugeno 7x7, loose triangles": {"kind": "sugeno", "shape": "loose"},
    "Sugeno 7x7, half of the rules": {"kind": "sugeno", "keep": 0.5},
    "Sugeno, 5 inputs of 3 terms": {"kind": "sugeno", "terms": 3, "inputs": 5},
    "Tsukamoto 7x7": {"kind": "tsukamoto"},
}


def measure(controller, targets=tuple(TARGETS), table=None):
    """A profile per target, of the C that `generate` writes."""
    with verified_files(load_controller(controller, [])) as verified:
        profiles = {target: profile_verified(verified, target, table=table, notes=[]) for target in targets}
    if mismatches := [profile.mismatch for profile in profiles.values() if profile.mismatch]:
        raise SystemExit(mismatches[0])
    return profiles


def measure_reference(name):
    folder = SHARED / "controllers"
    return measure(folder / f"{name}.fll", table=folder / f"{name}.inputs.csv")


def figures(profiles):
    keys = ("mean", "worst", "flash", "stack")
    return {target: {key: round(getattr(profile, key)) for key in keys} for target, profile in profiles.items()}


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(f"{cell:,.0f}" if isinstance(cell, int | float) else cell for cell in row) + " |")
    print()


def avr_cells(profiles):
    return [profiles[AVR].mean, profiles[AVR].worst, profiles[AVR].flash, profiles[AVR].stack]


AVR_HEADER = ["AVR cycles", "Worst", "Flash B", "Stack B"]


def reference():
    measured = {name: measure_reference(name) for name in REFERENCE}
    rows = [[name, *avr_cells(each), each[M0].mean, each[M4].mean, each[RV32].mean] for name, each in measured.items()]
    print_table(["Controller", *AVR_HEADER, "M0 instructions", "M4 instructions", "RV32 instructions"], rows)
    with (SHARED / "controllers" / "peers.csv").open(newline="") as file:
        # A peer that is further off than the tolerance is not doing the same job.
        peers = [row for row in csv.DictReader(file) if float(row["max_error_pct"]) <= 0.02]

    def best(name, peer, target):
        rows = [row for row in peers if row["controller"] == name and peer in row["peer"] and target in row["target"]]
        return min(rows, key=lambda row: int(row["mean"]), default=None)

    def ratio(name, peer, target, ours, key="mean"):
        row = best(name, peer, target)
        return "-" if row is None else f"{int(row[key]):,} ({int(row[key]) / ours:.1f}x)"

    rows = [
        [
            name,
            ratio(name, "eFLL", "atmega", each[AVR].mean),
            ratio(name, "eFLL", "atmega", each[AVR].flash, "flash_bytes"),
            *(
                ratio(name, "hand-written", key, each[ours].mean)
                for key, ours in (("atmega", AVR), ("m0", M0), ("m4", M4))
            ),
        ]
        for name, each in measured.items()
    ]
    print_table(["Controller", "eFLL, AVR cycles", "eFLL, AVR flash B", "Hand-written, AVR", "M0", "M4 with FPU"], rows)


def seeds():
    rows = []
    for name, shape in REFERENCE.items():
        each = [measure(family(**shape, seed=seed), (AVR, M0)) for seed in range(20)]
        rows.append([name, *map(max, zip(*([*avr_cells(one), one[M0].mean] for one in each), strict=True))])
    print_table(["Worst of 20 shaped like", *AVR_HEADER, "M0 instructions"], rows)


def print_sizes(heading, measured):
    rows = [[name, *avr_cells(each), each[M0].mean] for name, each in measured.items()]
    print_table([heading, *AVR_HEADER, "M0 instructions"], rows)


def width():
    print_sizes("Shape", {name: measure(family(**shape), (AVR, M0)) for name, shape in WIDTH.items()})


def tables():
    paths = sorted((SHARED / "tables").glob("*.train.csv"))
    print_sizes(
        "Table", {path.name.split(".")[0]: measure(fuzzyforge.tune(path).controller, (AVR, M0)) for path in paths}
    )


def wild():
    measured, plain = {}, []
    for path in sorted((SHARED / "wild").glob("*.f[ic][sl]")):
        try:
            controller = load_controller(path, [])
            measured[path.name] = measure(controller, (AVR, M0))
        except FuzzyforgeError as error:
            print(f"Left out: {path.name}: {str(error).split(': ', 1)[-1]}")
            continue
        if (controller.kind, len(controller.inputs), len(controller.outputs)) == ("mamdani", 2, 1):
            plain.append(measured[path.name][AVR].mean)
    everything = statistics.median(each[AVR].mean for each in measured.values())
    print(f"\nMedian AVR cycles: {everything:,.0f} over {len(measured)} files, and {statistics.median(plain):,.0f}")
    print(f"over the {len(plain)} Mamdani files with two inputs and one output.\n")
    print_sizes("File, slowest first", dict(sorted(measured.items(), key=lambda item: -item[1][AVR].mean)))


def record():
    counts = {name: figures(measure_reference(name)) for name in REFERENCE}
    counts |= {name: figures(measure(family(**shape))) for name, shape in WIDTH.items()}
    lines = [f"  {json.dumps(name)}: {json.dumps(each)}" for name, each in counts.items()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main():
    sections = {section.__name__: section for section in (reference, seeds, width, wild, tables)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="default: all of them")
    parser.add_argument("--record", action="store_true")
    arguments = parser.parse_args()
    for section in [record] if arguments.record else [sections[name] for name in arguments.sections or sections]:
        section()


if __name__ == "__main__":
    main()
