"""The `[loop]` table of a controller file, and the sensor and actuator, which a plant file has too."""

from dataclasses import fields
from typing import Any

from fuzzyforge.tuner.formats.toml_section import Section
from fuzzyforge.tuner.model import Input, Variable
from fuzzyforge.tuner.model.loop import MAX_COUNTS, Actuator, Loop, Wire

_NUMBERS = ("kp", "ki", "kd", "filter_time", "setpoint_weight", "setpoint_time")
_END_KEYS = ("name", "range", "raw", "unit")


def read_loop(section: Section) -> Loop:
    section.allow([field.name for field in fields(Loop)])
    numbers: dict[str, Any] = {key: section.number(key) for key in _NUMBERS if key in section}
    with section.at():
        return Loop(
            sample_time=section.number("sample_time"),
            sensor=read_sensor(section.table("sensor")),
            actuator=read_actuator(section.table("actuator")),
            inputs=_read_wires(section.table("inputs")),
            outputs=_read_wires(section.table("outputs")),
            reverse=section.get("reverse", bool, False),
            rate_of=section.get("rate_of", str, "measurement"),
            **numbers,
        )


def _read_wires(section: Section) -> tuple[Wire, ...]:
    wires = []
    for name in section.values:
        wire = section.table(name)
        wire.allow(("role", "gain"))
        wires.append(Wire(name, wire.get("role", str), wire.number("gain", 1.0)))
    return tuple(wires)


def read_sensor(section: Section, *extra_keys: str) -> Input:
    section.allow((*_END_KEYS, "valid", *extra_keys))
    with section.at():
        return Input(**_read_end(section, "sensor"), valid=section.pair("valid") if "valid" in section else None)


def read_actuator(section: Section) -> Actuator:
    section.allow((*_END_KEYS, "failsafe"))
    failsafe = section.number("failsafe") if "failsafe" in section else None
    with section.at():
        return Actuator(**_read_end(section, "actuator"), failsafe=failsafe)


def _read_end(section: Section, usual_name: str) -> dict[str, Any]:
    raw = section.pair("raw") if "raw" in section else None
    if raw and not (all(count.is_integer() for count in raw) and abs(raw[1] - raw[0]) <= MAX_COUNTS):
        raise section.error("raw counts must be whole numbers, and in a loop at most 2^24 apart", "raw")
    return {
        "name": section.get("name", str, usual_name),
        "range": section.pair("range"),
        "raw": raw and tuple(map(int, raw)),
        "unit": section.get("unit", str, ""),
    }


def loop_table(loop: Loop) -> dict[str, Any]:
    """Plain values, without those that are the default."""
    table = _stated(loop)
    ends = {key: _end_table(table.pop(key), key) for key in ("sensor", "actuator")}
    wires = {
        key: {wire.variable: {"role": wire.role, "gain": wire.gain} for wire in table.pop(key, ())}
        for key in ("inputs", "outputs")
    }
    return table | ends | wires


def _stated(model: Loop | Variable) -> dict[str, Any]:
    return {field.name: value for field in fields(model) if (value := getattr(model, field.name)) != field.default}


def _end_table(end: Variable, usual_name: str) -> dict[str, Any]:
    stated = {key: value for key, value in _stated(end).items() if (key, value) != ("name", usual_name)}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in stated.items()}
