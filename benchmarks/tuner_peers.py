"""Runs one peer on one table, and prints its test RMSE and CPU seconds as JSON.

tuner.py runs this in the peers' own environment, since pyfuzzylite is GPL and needs an older NumPy.

    python tuner_peers.py anfis|pygad TRAIN.csv TEST.csv SEED
"""

import itertools
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any
PYGAD_SECONDS = 60


def term_count(inputs: Array) -> int:
    return 5 if inputs.shape[1] <= 2 else 3


def anfis(inputs: Array, targets: Array, seed: int) -> Callable[[Array], Array]:
    from anfis_toolbox import ANFISRegressor

    model = ANFISRegressor(n_mfs=term_count(inputs), mf_type="triangular", random_state=seed)
    # Its steps suit columns that run from 0 to 1. On raw units it can be many times worse.
    lows, spans = inputs.min(axis=0), np.ptp(inputs, axis=0)
    model.fit((inputs - lows) / spans, (targets - targets.min()) / np.ptp(targets))
    return lambda rows: model.predict((rows - lows) / spans) * np.ptp(targets) + targets.min()


def pygad(inputs: Array, targets: Array, seed: int) -> Callable[[Array], Array]:
    """A Mamdani controller whose rules come from the data's local means, and whose peaks PyGAD tunes."""
    import fuzzylite as fl
    import pygad

    count, table = term_count(inputs), np.column_stack([inputs, targets])
    ranges = list(zip(table.min(axis=0), table.max(axis=0), strict=True))
    variables = [
        fl.InputVariable(f"x{axis}", minimum=low, maximum=high) for axis, (low, high) in enumerate(ranges[:-1])
    ]
    low, high = ranges[-1]
    output = fl.OutputVariable(
        "y", minimum=low, maximum=high, default_value=low, aggregation=fl.Maximum(), defuzzifier=fl.Centroid(100)
    )
    for variable in (*variables, output):
        variable.terms = [fl.Triangle(f"t{index}") for index in range(count)]
    places = np.column_stack(
        [(column - low) / (high - low) for column, (low, high) in zip(table.T, ranges, strict=True)]
    )
    places *= count - 1
    rules = []
    for cell in itertools.product(range(count), repeat=len(variables)):
        nearness = np.exp(-2 * ((places[:, :-1] - cell) ** 2).sum(axis=1))
        condition = " and ".join(f"x{axis} is t{term}" for axis, term in enumerate(cell))
        rules.append(fl.Rule.create(f"if {condition} then y is t{round(np.average(places[:, -1], weights=nearness))}"))
    block = fl.RuleBlock(conjunction=fl.Minimum(), implication=fl.Minimum(), activation=fl.General(), rules=rules)
    engine = fl.Engine(input_variables=variables, output_variables=[output], rule_blocks=[block])

    def predict(genes: Array, rows: Array) -> Array:
        for variable, inner in zip((*variables, output), np.reshape(genes, (len(ranges), -1)), strict=True):
            peaks = variable.minimum + np.array([0, 0, *np.sort(inner), 1, 1]) * variable.drange
            for term, corners in zip(variable.terms, zip(peaks, peaks[1:], peaks[2:], strict=False), strict=True):
                term.left, term.top, term.right = corners
        engine.input_values = rows
        engine.process()
        return output.value

    deadline = time.process_time() + PYGAD_SECONDS
    search = pygad.GA(
        num_generations=10**6,
        sol_per_pop=20,
        num_parents_mating=10,
        num_genes=len(ranges) * (count - 2),
        gene_space={"low": 0.01, "high": 0.99},
        fitness_func=lambda _, genes, __: -float(np.mean((predict(genes, inputs) - targets) ** 2)),
        on_generation=lambda _: "stop" if time.process_time() > deadline else None,
        random_seed=seed,
        suppress_warnings=True,
    )
    search.run()
    best = search.best_solution(search.last_generation_fitness)[0]
    return lambda rows: predict(best, rows)


def main(peer: str, train_path: str, test_path: str, seed: str) -> None:
    train, test = (np.loadtxt(path, delimiter=",", skiprows=1) for path in (train_path, test_path))
    began = time.process_time()
    predict = {"anfis": anfis, "pygad": pygad}[peer](train[:, :-1], train[:, -1], int(seed))
    seconds = time.process_time() - began
    rows = np.clip(test[:, :-1], train[:, :-1].min(axis=0), train[:, :-1].max(axis=0))
    rmse = float(np.sqrt(np.mean((np.ravel(predict(rows)) - test[:, -1]) ** 2)))
    print(json.dumps({"rmse": rmse, "seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
