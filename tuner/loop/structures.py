"""The ready structures, and the wiring of a user's own controller. Each starts out as near to a PID as it can."""

import re
from dataclasses import replace

import numpy as np

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import evaluate
from fuzzyforge.tuner.fitting.frame import partition, placed
from fuzzyforge.tuner.model import And, Controller, Input, Is, Output, Rule, RuleBlock, Term
from fuzzyforge.tuner.model.loop import Loop, Wire

STRUCTURES = ("scheduled", "pid", "pi", "pd")
GAINS = ("kp", "ki", "kd")


def _even_terms(ends: tuple[float, float], count: int) -> tuple[Term, ...]:
    return partition(placed(np.linspace(0, 1, count), ends))


def scheduler(name: str, pid: Loop, levels: tuple[float, float], terms: int) -> Controller:
    """A PID whose gains depend on the measurement. Each output is a share of its wire's gain."""
    level = Input(name="measurement", range=levels, unit=pid.sensor.unit, terms=_even_terms(levels, terms))
    constants = tuple(Term(term.name, "constant", (1.0,)) for term in level.terms)
    outputs = tuple(Output(name=gain, kind="sugeno", range=(0, 1), terms=constants, clamp=True) for gain in GAINS)
    rules = tuple(Rule(Is(level.name, term.name), tuple(Is(gain, term.name) for gain in GAINS)) for term in level.terms)
    wires = tuple(Wire(gain, gain, getattr(pid, gain)) for gain in GAINS)
    loop = replace(pid, kp=0.0, ki=0.0, kd=0.0, inputs=(Wire(level.name, "measurement"),), outputs=wires)
    return Controller(name=name, inputs=(level,), outputs=outputs, blocks=(RuleBlock(rules, "product"),), loop=loop)


def rule_table(name: str, structure: str, terms: int) -> Controller:
    """The plane (error + rate) / 2, as a full table on inputs from -1 to 1."""
    error, rate = (Input(name=each, range=(-1, 1), terms=_even_terms((-1, 1), terms)) for each in ("error", "rate"))
    effect, constants, rules = "change" if structure == "pi" else "drive", [], []
    for first in error.terms:
        for second in rate.terms:
            cell = f"{first.name}_and_{second.name}"
            constants.append(Term(cell, "constant", ((first.parameters[1] + second.parameters[1]) / 2,)))
            rules.append(Rule(And((Is("error", first.name), Is("rate", second.name))), (Is(effect, cell),)))
    output = Output(name=effect, kind="sugeno", range=(-1, 1), terms=tuple(constants), clamp=True)
    return Controller(name=name, inputs=(error, rate), outputs=(output,), blocks=(RuleBlock(tuple(rules), "product"),))


def structures_for(controller: Controller) -> tuple[str, ...]:
    """What a controller with no loop can be, from how many inputs and outputs it has."""
    inputs, outputs = controller.inputs, len(controller.outputs)
    reads_error = len(inputs) <= 2 and all(each.range[0] < 0 < each.range[1] for each in inputs)
    if outputs == 1 and reads_error:
        return ("pid", "pi", "pd") if len(inputs) == 2 else ("pid", "pd")
    if outputs in (2, 3) and (reads_error or len(inputs) == 1):
        return ("scheduled",)
    raise InputError(
        f'it is not clear how "{controller.name}" fits in a loop. One output needs the error and perhaps its rate, '
        "with ranges either side of 0; two or three are a PID's gains. For anything else, add a [loop] to its .toml"
    )


def wired(controller: Controller, structure: str, pid: Loop, largest_error: float) -> Controller:
    """The controller in a loop, with the gains that make it most like this PID."""
    return replace(
        controller,
        loop=(_as_scheduler if structure == "scheduled" else _as_law)(controller, structure, pid, largest_error),
    )


def _reach(variable: Input | Output) -> float:
    return max(map(abs, variable.range))


def _as_law(controller: Controller, structure: str, pid: Loop, largest_error: float) -> Loop:
    inputs, output = controller.inputs, controller.outputs[0]
    moves = np.diag([variable.span / 8 for variable in inputs])
    rises = evaluate(controller, moves).outputs[:, 0] - evaluate(controller, -moves).outputs[:, 0]
    slopes = np.where(rises == 0, output.span / 8, rises) / (2 * moves.diagonal())
    on_error, on_rate = (pid.ki, pid.kp) if structure == "pi" else (pid.kp, pid.kd)
    error_gain = _reach(inputs[0]) / largest_error
    output_gain = float(on_error / (slopes[0] * error_gain))
    wires = [Wire(inputs[0].name, "error", error_gain)]
    wires += [Wire(each.name, "rate", float(on_rate / (output_gain * slopes[1]))) for each in inputs[1:]]
    effect = Wire(output.name, "change" if structure == "pi" else "drive", output_gain)
    loop = replace(pid, kp=0.0, kd=pid.kd * (len(inputs) == 1), inputs=tuple(wires), outputs=(effect,))
    if structure == "pi":
        # A sudden step would run off the end of the rate's range, and the proportional action would be lost.
        lag = pid.kp / pid.ki / 2
        return replace(loop, ki=0.0, rate_of="error", filter_time=0.0, setpoint_weight=0.0, setpoint_time=lag)
    return loop if structure == "pid" else replace(loop, ki=0.0)


def _as_scheduler(controller: Controller, structure: str, pid: Loop, largest_error: float) -> Loop:
    inputs, outputs = controller.inputs, controller.outputs
    if inputs[0].range[0] < 0 < inputs[0].range[1]:
        sizes = zip(inputs, ("error", "rate"), (largest_error, largest_error * pid.ki / pid.kp), strict=False)
        wires = tuple(Wire(each.name, role, _reach(each) / size) for each, role, size in sizes)
    else:
        wires = (Wire(inputs[0].name, "measurement"),)
    named = [f"k{found[1]}" for each in outputs if (found := re.search(r"([pid])[\W\d]*$", each.name.lower()))]
    roles = named if len(set(named)) == len(outputs) else GAINS
    centre = evaluate(controller, [[0.0 if wire.role != "measurement" else sum(inputs[0].range) / 2 for wire in wires]])
    gains, effects = {gain: getattr(pid, gain) for gain in GAINS}, []
    for output, role, value in zip(outputs, roles, centre.outputs[0].tolist(), strict=False):
        is_whole_gain = output.range[0] >= 0 and value > 0
        effects.append(Wire(output.name, role, gains[role] / (value if is_whole_gain else 3 * _reach(output))))
        gains[role] = 0.0 if is_whole_gain else gains[role] - effects[-1].gain * value
    return replace(pid, inputs=wires, outputs=tuple(effects), kp=gains["kp"], ki=gains["ki"], kd=gains["kd"])
