"""The integers of NAME_reset and NAME_step, with a bound on every sum.

Sensor units run from 0 at the low end of the sensor's range to at most 2^29. Drive units are the finest
power of two of an actuator count in which no sum can overflow. Growth units are finer still, and what they
leave over is carried, so that the integrator never stalls on a small error.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fuzzyforge.codegen.interface import Field, Interface, plan_field
from fuzzyforge.codegen.names import c_name
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import Controller, Variable
from fuzzyforge.tuner.model.loop import Loop, Wire

ROOM = 2**29
MAX_SHIFT = 48
_TOO_LARGE = "the loop's gains are too far from its ranges for 32-bit arithmetic; check their units"


@dataclass(frozen=True)
class Factor:
    """A real multiplier, as `times` / 2^`shift`."""

    times: int
    shift: int

    @classmethod
    def nearest(cls, value: float) -> "Factor":
        shift = min(16 - math.frexp(value)[1], MAX_SHIFT)
        if abs(round(math.ldexp(value, shift))) == 2**16:
            shift -= 1
        if shift < 1:
            raise InputError(_TOO_LARGE)
        return cls(round(math.ldexp(value, shift)), shift)

    def bound(self, largest: int) -> int:
        return (abs(self.times) * largest >> self.shift) + 1


@dataclass(frozen=True)
class Product:
    """`factor` times a signal, a fuzzy output, or both. A lone output is first multiplied by `widen`."""

    label: str
    signal: str | None
    output: str | None
    widen: int
    factor: Factor
    bound: int


@dataclass(frozen=True)
class Feed:
    """An input of the controller, in counts: `zero` plus `factor` times the signal, held from `low` to `high`."""

    field: Field
    signal: str
    factor: Factor
    zero: int
    low: int
    high: int


@dataclass(frozen=True)
class End:
    """The sensor or the actuator. `origin` is the count at the low end of its range."""

    field: Field
    origin: int
    # 1, or -1 when the counts fall as the value rises.
    direction: int
    counts: int


@dataclass(frozen=True)
class LoopPlan:
    settings: Loop
    sensor: End
    actuator: End
    # A reading with one of these relations to its count is a broken sensor.
    faults: tuple[tuple[str, int], ...]
    failsafe: int
    # Sensor units in a count, with the sign of the direction, and in the range.
    sensor_step: int
    sensor_span: int
    rate_bound: int
    # The share of the way that each lag goes in a sample. With no set-point weight there is no such lag.
    filter_share: Factor
    setpoint_share: Factor
    withheld: Factor | None
    uses_error: bool
    uses_rate: bool
    feeds: tuple[Feed, ...]
    resting: tuple[tuple[Field, int], ...]
    direct: tuple[Product, ...]
    growth: tuple[Product, ...]
    steady_growth: int
    # 2^carry_bits growth units are one drive unit.
    carry_bits: int
    carry_unit: int
    # 2^drive_bits drive units are one count of the actuator.
    drive_bits: int
    drive_unit: int
    drive_span: int
    direct_bound: int
    growth_bound: int
    integral_bound: int
    sample_microseconds: int | None
    runtime: tuple[str, ...] = ("ff_loop.h",)

    def as_json(self) -> dict[str, object]:
        ends = {"sensor": self.sensor.field.as_json(), "actuator": self.actuator.field.as_json()}
        return {"sample_time": self.settings.sample_time, **ends}


def end_field(variable: Variable) -> Field:
    """What a count of the sensor or the actuator means."""
    return plan_field(variable, c_name(variable.name), variable.range)


def _end(variable: Variable) -> End:
    field = end_field(variable)
    origin, direction = (field.raw_min, 1) if field.scale > 0 else (field.raw_max, -1)
    return End(field, origin, direction, field.raw_max - field.raw_min)


def _power_within(limit: float) -> float:
    return math.ldexp(1, math.frexp(limit)[1] - 1)


@dataclass(frozen=True)
class _Signal:
    """real = units * scale + offset, and |units| is at most `bound`."""

    scale: float
    offset: float
    bound: int


@dataclass(frozen=True)
class _Part:
    """A product whose unit is not chosen yet. `weight` takes its integer operand to actuator counts."""

    label: str
    signal: str | None
    output: str | None
    widen: int
    weight: float
    largest: int

    def product(self, units_per_count: float) -> Product:
        factor = Factor.nearest(self.weight * units_per_count)
        return Product(self.label, self.signal, self.output, self.widen, factor, factor.bound(self.largest))


def _reach(parts: Iterable[_Part]) -> float:
    return sum(abs(part.weight) * part.largest for part in parts)


def _largest_count(field: Field) -> int:
    """An unclamped output may round to one count past its range."""
    return max(abs(field.raw_min), abs(field.raw_max)) + 1


def _gain_parts(
    role: str, base: float, outputs: Sequence[tuple[Wire, Field]], name: str, signal: _Signal, counts: float
) -> list[_Part]:
    """A PID gain times its signal: the fixed share, and the share of each output that schedules it."""
    parts = []
    for wire, field in outputs:
        if wire.role == role:
            if (largest := _largest_count(field)) > 2**16:
                raise InputError(f'output "{field.name}" schedules a gain, so its counts must fit 16 bits')
            base += wire.gain * field.offset
            weight = wire.gain * field.scale * signal.scale * counts * 2**16
            bound = Factor(largest, 16).bound(signal.bound)
            parts.append(_Part(f"scheduled {role} * {name}", name, field.c_name, 1, weight, bound))
    fixed = _Part(f"{role} * {name}", name, None, 1, base * signal.scale * counts, signal.bound)
    return [part for part in (fixed, *parts) if part.weight]


def _output_parts(role: str, outputs: Sequence[tuple[Wire, Field]], counts: float) -> list[_Part]:
    parts = []
    for wire, field in outputs:
        if wire.role == role and wire.gain:
            widen = max(int(_power_within(ROOM / _largest_count(field))), 1)
            weight = wire.gain * field.scale * counts / widen
            parts.append(_Part(f"fuzzy {role}", None, field.c_name, widen, weight, _largest_count(field) * widen))
    return parts


def _feed(wire: Wire, field: Field, signal: _Signal) -> Feed:
    slope = wire.gain * signal.scale / field.scale
    zero = round(field.position(wire.gain * signal.offset))
    # Far enough for either end of the input's range, and no further.
    reach = max(abs(field.raw_min - zero), abs(field.raw_max - zero)) + 1
    factor = Factor.nearest(slope)
    limit = min(math.ceil(reach * 1.001 / abs(slope)), signal.bound) if slope else 0
    if factor.bound(limit) + abs(zero) >= 2**31:
        raise InputError(f'the loop\'s {wire.role} never comes near the range of input "{field.name}"')
    return Feed(field, wire.role, factor, zero, -limit, limit)


def _faults(field: Field) -> tuple[tuple[str, int], ...]:
    if field.valid is None:
        return ()
    (first, last), (least, most) = field.counts_within(*field.valid), field.limits
    sides = (("<", min(first, most), first > least), (">", max(last, least), last < most))
    return tuple((relation, count) for relation, count, can_happen in sides if can_happen)


def plan_loop(controller: Controller, interface: Interface) -> LoopPlan:
    loop = controller.loop
    assert loop is not None
    sensor, actuator, period = _end(loop.sensor), _end(loop.actuator), loop.sample_time
    step = int(_power_within(ROOM / sensor.counts))
    span, unit = sensor.counts * step, abs(sensor.field.scale) / step
    level = _Signal(unit, float(sensor.field.to_real(sensor.origin)), span)
    error = _Signal(-unit if loop.reverse else unit, 0.0, span)
    rate = _Signal(error.scale / (period + loop.filter_time), 0.0, 2 * span if loop.rate_of == "error" else span)
    signals = {"error": error, "rate": rate, "measurement": level, "setpoint": level}

    outputs, counts = list(zip(loop.outputs, interface.outputs, strict=True)), 1 / abs(actuator.field.scale)
    direct = [
        *_gain_parts("kp", loop.kp, outputs, "error", error, counts),
        *_gain_parts("kd", loop.kd, outputs, "rate", rate, counts),
        # The integrator takes up a drive's offset at reset.
        *_output_parts("drive", outputs, counts),
    ]
    growth = _gain_parts("ki", loop.ki, outputs, "error", error, counts * period)
    growth += _output_parts("change", outputs, counts * period)
    steady = sum(wire.gain * field.offset * counts * period for wire, field in outputs if wire.role == "change")
    most_growth = _reach(growth) + abs(steady)
    # The largest sum is the integral, which can be as large as the span and the direct terms, plus those terms.
    drive = int(_power_within(0.99 * 2**31 / (actuator.counts + 2 * _reach(direct) + 8 * most_growth)))
    if drive < 2:
        raise InputError(_TOO_LARGE)
    carry_unit = int(min(_power_within(ROOM / (most_growth * drive)), ROOM // 2)) if most_growth else 2
    direct_products = tuple(part.product(drive) for part in direct)
    growth_products = tuple(part.product(drive * carry_unit) for part in growth)
    steady_growth = round(steady * drive * carry_unit)
    drive_span, direct_bound = actuator.counts * drive, sum(each.bound for each in direct_products)
    used = {wire.role for wire in loop.inputs} | {part.signal for part in direct + growth}
    microseconds = round(period * 1e6)
    return LoopPlan(
        settings=loop,
        sensor=sensor,
        actuator=actuator,
        faults=_faults(sensor.field),
        failsafe=_count_within(actuator.field, loop.actuator.fault_value),
        sensor_step=step * sensor.direction,
        sensor_span=span,
        rate_bound=rate.bound,
        filter_share=Factor.nearest(period / (period + loop.filter_time)),
        setpoint_share=Factor.nearest(period / (period + loop.setpoint_time)),
        withheld=Factor.nearest(1 - loop.setpoint_weight) if loop.setpoint_weight < 1 else None,
        uses_error="error" in used,
        uses_rate="rate" in used,
        feeds=tuple(
            _feed(wire, field, signals[wire.role]) for wire, field in zip(loop.inputs, interface.inputs, strict=True)
        ),
        resting=tuple(
            (field, _count_within(field, output.resting_value))
            for field, output in zip(interface.outputs, controller.outputs, strict=True)
        ),
        direct=direct_products,
        growth=growth_products,
        steady_growth=steady_growth,
        carry_bits=carry_unit.bit_length() - 1,
        carry_unit=carry_unit,
        drive_bits=drive.bit_length() - 1,
        drive_unit=drive,
        drive_span=drive_span,
        direct_bound=direct_bound,
        growth_bound=sum(each.bound for each in growth_products) + abs(steady_growth) + carry_unit // 2,
        integral_bound=drive_span + direct_bound,
        sample_microseconds=microseconds if microseconds < 2**32 and math.isclose(microseconds, period * 1e6) else None,
    )


def _count_within(field: Field, value: float) -> int:
    return min(max(int(field.to_counts(value)), field.raw_min), field.raw_max)
