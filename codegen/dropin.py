"""The files that make a folder of generated C an Arduino library or a CMake target, and its self-test."""

from collections.abc import Callable, Collection
from importlib.resources import files

import numpy as np

from fuzzyforge.codegen.plan import Plan
from fuzzyforge.codegen.render import render_template
from fuzzyforge.codegen.samples import edge_rows, even_rows
from fuzzyforge.tuner.arrays import Ints
from fuzzyforge.tuner.errors import InputError

LAYOUTS = ("arduino", "cmake", "self-test")
_VECTORS = 48

# From rows of input counts to the verified C's outputs and flags.
Run = Callable[[Ints], tuple[Ints, Ints]]


def layout_files(plan: Plan, layouts: Collection[str], run: Run) -> dict[str, str]:
    """Relative paths and their text, to go beside the controller's own files."""
    if unknown := sorted(set(layouts) - set(LAYOUTS)):
        raise InputError(f'"{unknown[0]}" is not a layout; use {", ".join(LAYOUTS)}')
    name = plan.interface.name
    values = _template_values(plan)
    templates: dict[str, str] = {}
    copied: dict[str, str] = {}
    if "arduino" in layouts:
        templates |= {path: path for path in ("library.properties", "library.json")}
        templates[f"examples/{name}_sweep/{name}_sweep.ino"] = "sweep.ino"
    if "cmake" in layouts:
        templates |= {"CMakeLists.txt": "CMakeLists.txt", "zephyr/module.yml": "module.yml"}
    if "self-test" in layouts:
        values["vectors"] = _vectors(plan, run)
        templates[f"selftest/{name}_selftest.h"] = "selftest.h"
        copied["ff_flash.h"] = (files("fuzzyforge.c_runtime") / "ff_flash.h").read_text("utf-8")
        if "arduino" in layouts:
            templates[f"examples/{name}_selftest/{name}_selftest.ino"] = "selftest.ino"
    return copied | {path: render_template(f"dropin/{template}.j2", **values) for path, template in templates.items()}


def _template_values(plan: Plan) -> dict[str, object]:
    inputs, outputs = plan.interface.inputs, zip(plan.interface.outputs, plan.controller.outputs, strict=True)
    return {
        "name": plan.interface.name,
        "NAME": plan.interface.name.upper(),
        "interface": plan.interface,
        "resting": [int(field.to_counts(output.resting_value)) for field, output in outputs],
        "middles": [(field, (field.low + field.high) / 2) for field in inputs],
        "stride": max((inputs[0].raw_max - inputs[0].raw_min) // 100, 1),
    }


def _vectors(plan: Plan, run: Run) -> list[tuple[list[int], list[int], int]]:
    random = np.random.default_rng(0)
    counts = np.vstack([rows(plan.interface.inputs, _VECTORS // 2, random) for rows in (even_rows, edge_rows)])
    outputs, flags = run(counts)
    return list(zip(counts.tolist(), outputs.tolist(), flags.tolist(), strict=True))
