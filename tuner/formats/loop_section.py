"""The `[loop]` table of a controller file."""

from dataclasses import fields
from typing import Any

from fuzzyforge.tuner.loop.settings import Section, read_actuator, read_sensor
from fuzzyforge.tuner.model import Variable
from fuzzyforge.tuner.model.loop import Loop, Wire

_NUMBERS = ("kp", "ki", "kd", "filter_time", "setpoint_weight", "setpoint_time")


def read_loop(table: dict[str, Any]) -> Loop:
    section = Section(table, ("loop",))
    section.allow(*(field.name for field in fields(Loop)))
    numbers: dict[str, Any] = {key: section.number(key) for key in _NUMBERS if key in section}
    return Loop(
        sample_time=section.number("sample_time"),
        sensor=read_sensor(section.section("sensor")),
        actuator=read_actuator(section.section("actuator")),
        inputs=_read_wires(section.section("inputs")),
        outputs=_read_wires(section.section("outputs")),
        reverse=section.flag("reverse", False),
        rate_of=section.text("rate_of", "measurement"),
        **numbers,
    )


def _read_wires(section: Section) -> tuple[Wire, ...]:
    wires = []
    for name in section.values:
        wire = section.section(name)
        wire.allow("role", "gain")
        wires.append(Wire(name, wire.text("role"), wire.number("gain", 1.0)))
    return tuple(wires)


def loop_table(loop: Loop) -> dict[str, Any]:
    """Plain values, without those that are the default."""
    table = {field.name: value for field in fields(loop) if (value := getattr(loop, field.name)) != field.default}
    ends = {key: _end_table(table.pop(key), key) for key in ("sensor", "actuator")}
    wires = {
        key: {wire.variable: {"role": wire.role, "gain": wire.gain} for wire in table.pop(key, ())}
        for key in ("inputs", "outputs")
    }
    return table | ends | wires


def _end_table(end: Variable, usual_name: str) -> dict[str, Any]:
    stated = {field.name: value for field in fields(end) if (value := getattr(end, field.name)) != field.default}
    if end.name == usual_name:
        del stated["name"]
    return {key: list(value) if isinstance(value, tuple) else value for key, value in stated.items()}
