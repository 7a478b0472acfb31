"""The heater's loop around pyfuzzylite, in plain Python. Prints its speed and IAE as JSON; plants.py runs it.

python plants_peer.py RULES.fll ERROR_GAIN RATE_GAIN DRIVE_GAIN KI
"""

import json
import math
import sys
import time
from collections import deque
from importlib.metadata import version
from statistics import median
from typing import Any

import fuzzylite

PERIOD, SAMPLES, DELAY, SETPOINT = 2.0, 350, 10, 60.0
# 0.8 / ((120 s + 1) (12 s + 1)) in partial fractions: a gain and a decay for each.
MODES = [(0.8 * 120 / 108, math.exp(-PERIOD / 120)), (-0.8 * 12 / 108, math.exp(-PERIOD / 12))]


def run(engine: Any, error_gain: float, rate_gain: float, drive_gain: float, ki: float) -> float:
    (error_input, rate_input), (drive,) = engine.input_variables, engine.output_variables
    modes, pipe, integral, last, iae = [0.0, 0.0], deque([0.0] * DELAY), 0.0, 20.0, 0.0
    for _ in range(SAMPLES):
        temperature = 20 + sum(modes)
        reading = round(temperature * 32) / 32
        error_input.value = min(max(error_gain * (SETPOINT - reading), -1), 1)
        rate_input.value = min(max(rate_gain * (last - reading) / PERIOD, -1), 1)
        engine.process()
        direct = drive_gain * drive.value.item()
        grown = integral + PERIOD * ki * (SETPOINT - reading)
        integral = min(max(grown, min(integral, -direct)), max(integral, 100 - direct))
        pipe.append(round(min(max(integral + direct, 0), 100), 1))
        power, last, iae = pipe.popleft(), reading, iae + PERIOD * abs(SETPOINT - temperature)
        modes = [decay * mode + gain * (1 - decay) * power for mode, (gain, decay) in zip(modes, MODES, strict=True)]
    return iae


def main() -> None:
    engine, rates = fuzzylite.FllImporter().from_file(sys.argv[1]), []
    for _ in range(5):
        began = time.process_time()
        iae = run(engine, *map(float, sys.argv[2:]))
        rates.append(SAMPLES / (time.process_time() - began))
    print(json.dumps({"rate": median(rates), "iae": iae, "version": version("pyfuzzylite")}))


if __name__ == "__main__":
    main()
