"""Plants and loops for the tests."""

import random
from dataclasses import replace

from random_controllers import random_controller

from fuzzyforge.tuner.loop.plant_file import read_plant
from fuzzyforge.tuner.loop.plant_source import plant_settings
from fuzzyforge.tuner.loop.structures import rule_table, scheduler, wired
from fuzzyforge.tuner.model import Input
from fuzzyforge.tuner.model.loop import EFFECTS, Actuator, Loop, Wire

# 2 / (10 s + 1) with 2 s of dead time: short enough to tune in a second or two.
QUICK = {
    "sample_time": 1.0,
    "plant": {"numerator": [2], "denominator": [10, 1], "dead_time": 2},
    "sensor": {"range": [0, 100], "raw": [0, 4000]},
    "actuator": {"range": [0, 50], "raw": [0, 1000]},
    "scenario": [{"start": 30, "setpoint": 50, "duration": 70}],
}
QUICK_TOML = """sample_time = 1.0
plant = { numerator = [2], denominator = [10, 1], dead_time = 2 }
sensor = { range = [0, 100] }
actuator = { range = [0, 50] }
scenario = [{ start = 30, setpoint = 50, duration = 70 }]
"""
SENSOR = Input(name="level", range=(0, 100), raw=(0, 1000), valid=(1, 99))
ACTUATOR = Actuator(name="valve", range=(0, 50), raw=(0, 500), failsafe=5)
PID = Loop(
    sample_time=0.5,
    sensor=SENSOR,
    actuator=ACTUATOR,
    kp=2.0,
    ki=0.4,
    kd=1.0,
    filter_time=1.5,
    setpoint_weight=0.5,
    setpoint_time=5.0,
)


def plant_of(settings=QUICK, **changes):
    return read_plant(plant_settings(settings | changes if changes else settings, []))


def ready(structure, pid=PID):
    """A ready structure as it starts out."""
    if structure == "scheduled":
        return scheduler("tank", pid, pid.sensor.range, 3)
    return wired(rule_table("tank", structure, 5), structure, pid, 100)


def random_loop(seed):
    """Any controller, wired in any way, between converters of 8 to 24 bits that count either way."""
    rng = random.Random(seed)
    controller = random_controller(seed, inputs=rng.randint(1, 3), raw=False)
    raws = [None, (0, 255), (4095, 0), (-2048, 2047), (0, 65535), (-32768, 32767), (0, 2**24 - 1), (1000, 2000)]
    low, span = rng.choice([(0, 100), (-3, 6), (273.15, 80), (0, 0.002)])
    valid = rng.choice([None, (low + 0.03 * span, low + 0.98 * span), (low - 0.1 * span, low + 1.1 * span)])
    sensor = Input(name="sensor", range=(low, low + span), raw=rng.choice(raws), valid=valid)
    actuator = Actuator(name="actuator", range=rng.choice([(0, 100), (-12, 12), (0.1, 0.7)]), raw=rng.choice(raws))
    period, kp = 10 ** rng.uniform(-4, 1), actuator.span / span * 10 ** rng.uniform(-1, 1.3)
    gains = {"kp": kp, "ki": kp / period * 10 ** rng.uniform(-5, -1), "kd": kp * period * 10 ** rng.uniform(-1, 0.7)}
    sizes = gains | {"drive": actuator.span, "change": actuator.span / period / 50}
    signals = {"error": span / 5, "rate": span / period / 20, "measurement": low + span, "setpoint": low + span}
    inputs, outputs = [], []
    for each in controller.inputs:
        role = rng.choice(list(signals))
        inputs.append(Wire(each.name, role, rng.choice([-1, 1, 1]) * max(map(abs, each.range)) / signals[role]))
    for each in controller.outputs:
        role = rng.choice(EFFECTS)
        outputs.append(Wire(each.name, role, sizes[role] / max(map(abs, each.range))))
    loop = Loop(
        sample_time=period,
        sensor=sensor,
        actuator=actuator,
        inputs=tuple(inputs),
        outputs=tuple(outputs),
        reverse=rng.random() < 0.3,
        rate_of=rng.choice(["measurement", "error"]),
        filter_time=period * rng.choice([0, 3, 200]),
        setpoint_weight=rng.choice([1, 0, 0.6]),
        setpoint_time=period * rng.choice([0, 8, 3000]),
        **{name: gain * (rng.random() < 0.7) for name, gain in gains.items()},
    )
    return replace(controller, loop=loop)
