"""The files that make a folder of generated C an Arduino library or a CMake target, and its self-test."""

from collections.abc import Collection
from importlib.resources import files

import numpy as np

from fuzzyforge.codegen.interface import resting_counts
from fuzzyforge.codegen.plan import Plan
from fuzzyforge.codegen.render import render_template
from fuzzyforge.codegen.samples import sample_rows, sample_steps
from fuzzyforge.codegen.verification.host import Compiled
from fuzzyforge.tuner.errors import InputError

LAYOUTS = ("arduino", "cmake", "self-test")
# The self-test stores this many ordinary rows, and as many on edges.
_ROWS = 24


def check_layouts(layouts: Collection[str]) -> None:
    if unknown := sorted(set(layouts) - set(LAYOUTS)):
        raise InputError(f'"{unknown[0]}" is not a layout; use {", ".join(LAYOUTS)}')


def self_test_path(name: str) -> str:
    return f"selftest/{name}_selftest.h"


def layout_files(plan: Plan, layouts: Collection[str], compiled: Compiled) -> dict[str, str]:
    """Relative paths and their text, to go beside the controller's files. `compiled` gives the self-test's answers."""
    check_layouts(layouts)
    name = plan.interface.name
    values = _template_values(plan)
    templates: dict[str, str] = {}
    copied: dict[str, str] = {}
    if "arduino" in layouts:
        templates |= {path: path for path in ("library.properties", "library.json")}
        sketch = "loop" if plan.loop else "sweep"
        templates[f"examples/{name}_{sketch}/{name}_{sketch}.ino"] = f"{sketch}.ino"
    if "cmake" in layouts:
        templates |= {"CMakeLists.txt": "CMakeLists.txt", "zephyr/module.yml": "module.yml"}
    if "self-test" in layouts:
        values |= _answers(plan, compiled)
        templates[self_test_path(name)] = "selftest.h"
        copied["ff_flash.h"] = (files("fuzzyforge.c_runtime") / "ff_flash.h").read_text("utf-8")
        if "arduino" in layouts:
            templates[f"examples/{name}_selftest/{name}_selftest.ino"] = "selftest.ino"
    return copied | {path: render_template(f"dropin/{template}.j2", **values) for path, template in templates.items()}


def _template_values(plan: Plan) -> dict[str, object]:
    inputs = plan.interface.inputs
    return {
        "plan": plan,
        "name": plan.interface.name,
        "NAME": plan.interface.name.upper(),
        "interface": plan.interface,
        "resting": resting_counts(plan.controller, plan.interface),
        "middles": [(field, (field.low + field.high) / 2) for field in inputs],
        "stride": max((inputs[0].raw_max - inputs[0].raw_min) // 100, 1),
    }


def _answers(plan: Plan, compiled: Compiled) -> dict[str, object]:
    counts = sample_rows(plan.interface.inputs, _ROWS, _ROWS)
    outputs, flags = compiled.run(counts, resting_counts(plan.controller, plan.interface), carry=True)
    answers: dict[str, object] = {"vectors": list(zip(counts.tolist(), outputs.tolist(), flags.tolist(), strict=True))}
    if plan.loop:
        steps = sample_steps(plan.loop.sensor.field, _ROWS, _ROWS // 3)
        replay = compiled.replay(steps, resets=np.arange(len(steps)) == 0, starts=0)
        answers["steps"] = list(zip(steps.tolist(), replay.outputs.tolist(), replay.flags.tolist(), strict=True))
    return answers
