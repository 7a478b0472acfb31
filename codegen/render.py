"""From a plan to the text of its files."""

import json
import textwrap
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined

from fuzzyforge.codegen.fingerprint import fingerprint
from fuzzyforge.codegen.names import comment_text
from fuzzyforge.codegen.plan import Plan
from fuzzyforge.tuner.model.wording import GENERATED_MARK


def c_int(value: int) -> str:
    """A signed literal. C has no negative literals, so a type's least value needs a detour."""
    return f"({value + 1} - 1)" if value in (-(2**15), -(2**31)) else f"{value:d}"


def c_uint(value: int) -> str:
    assert value >= 0
    return f"{value:d}u"


def c_plus(value: int) -> str:
    """What adds a number to the expression before it."""
    return f" - {-value}" if -(2**31) < value < 0 else f" + {c_int(value)}" if value else ""


def c_times(value: int) -> str:
    """What multiplies the expression before it by a number."""
    return "" if value == 1 else f" * {c_uint(value)}"


def c_list(values: Iterable[object], width: int = 96) -> str:
    """Literals with commas between them, in lines."""
    return textwrap.fill(", ".join(str(value).replace(" ", "\0") for value in values), width).replace("\0", " ")


def real(value: float) -> str:
    """A real number, for a comment."""
    return f"{value + 0.0:.6g}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fuzzyforge.templates", "."),
        # Compiling the templates takes longer than the rest of rendering.
        bytecode_cache=FileSystemBytecodeCache(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update({each.__name__: each for each in (c_int, c_uint, c_plus, c_times, c_list, real)})
    environment.filters["comment"] = comment_text
    environment.globals["mark"] = GENERATED_MARK
    return environment


def render_template(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(values)


def description(plan: Plan) -> dict[str, object]:
    """What NAME.json holds."""
    return {
        "comment": GENERATED_MARK,
        "name": plan.interface.name,
        "fingerprint": fingerprint(plan.controller),
        "inputs": [field.as_json() for field in plan.interface.inputs],
        "outputs": [field.as_json() for field in plan.interface.outputs],
        **({"loop": plan.loop.as_json()} if plan.loop else {}),
    }


def description_text(plan: Plan, **more: object) -> str:
    return json.dumps(description(plan) | more, indent=2) + "\n"


def render(plan: Plan) -> dict[str, str]:
    """File names and their text."""
    name = plan.interface.name
    values = {"plan": plan, "name": name, "NAME": name.upper(), **vars(plan)}
    runtime = dict.fromkeys([*plan.kernel.runtime, *(plan.loop.runtime if plan.loop else ())])
    return {
        f"{name}.h": render_template("controller.h.j2", **values),
        f"{name}.c": render_template("controller.c.j2", runtime=runtime, **values),
        f"{name}.json": description_text(plan),
        **{header: (files("fuzzyforge.c_runtime") / header).read_text("utf-8") for header in runtime},
    }
