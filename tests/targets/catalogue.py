"""Controllers that between them reach every kernel, and the folders of C that they make."""

import itertools
from dataclasses import replace

from random_controllers import random_controller
from support import shared

from fuzzyforge.codegen.plan import plans
from fuzzyforge.codegen.render import render
from fuzzyforge.tuner.formats import read_controller
from fuzzyforge.tuner.model import And, Controller, Input, Is, Output, Rule, RuleBlock, Term
from fuzzyforge.tuner.model.loop import Actuator, Loop, Wire


def grid_controller(inputs=("error", "rate"), output="duty", terms=("N", "Z", "P"), name="fan", kind="sugeno"):
    """Three triangles on each input from -10 to 10. The output, from -100 to 100, follows the sum of the inputs."""

    def triangles(end):
        corners = [(-end, -end, 0), (-end, 0, end), (0, end, end)]
        return tuple(Term(word, "triangle", each) for word, each in zip(terms, corners, strict=True))

    constants = tuple(Term(word, "constant", (value,)) for word, value in zip(terms, (-100, 0, 100), strict=True))
    rules = [
        Rule(
            And(tuple(Is(variable, terms[at]) for variable, at in zip(inputs, cell, strict=True))),
            (Is(output, terms[min(max(sum(cell) - len(cell) + 1, 0), 2)]),),
        )
        for cell in itertools.product(range(3), repeat=len(inputs))
    ]
    is_sugeno = kind == "sugeno"
    return Controller(
        name=name,
        inputs=tuple(Input(name=word, range=(-10, 10), terms=triangles(10)) for word in inputs),
        outputs=(Output(name=output, kind=kind, range=(-100, 100), terms=constants if is_sugeno else triangles(100)),),
        blocks=(RuleBlock(tuple(rules), conjunction="product" if is_sugeno else "min"),),
    )


def loop_controller():
    loop = Loop(
        sample_time=0.01,
        sensor=Input(name="level", range=(0, 100), raw=(0, 1023), valid=(1, 99)),
        actuator=Actuator(name="valve", range=(0, 100), raw=(0, 65535)),
        inputs=(Wire("error", "error", 0.5), Wire("rate", "rate", 0.01)),
        outputs=(Wire("duty", "drive", 0.3),),
        kp=0.4,
        ki=2.0,
        filter_time=0.05,
        setpoint_weight=0.7,
        setpoint_time=0.3,
    )
    return replace(grid_controller(name="tank"), loop=loop)


def controller_named(label):
    """A label is "loop", "plain3" or "exotic3" for a random controller and its seed, or a path in the shared folder."""
    if label == "loop":
        return loop_controller()
    if "/" in label:
        return read_controller(shared(label), [])
    style = label.rstrip("0123456789")
    return random_controller(int(label.removeprefix(style)), plain=style == "plain")


def write(folder, files):
    for relative, text in files.items():
        (folder / relative).parent.mkdir(parents=True, exist_ok=True)
        (folder / relative).write_text(text, "utf-8")
    return folder


def written_plans(controller, folder):
    """Each kernel's plan, and its folder of C."""
    return [(plan, write(folder / str(at), render(plan))) for at, plan in enumerate(plans(controller))]
