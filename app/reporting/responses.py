"""Step responses of the closed loop."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzyforge.reporting import canvas
from fuzzyforge.reporting.canvas import BLUE, FAINT, GREEN, INK, ORANGE, Chart, label
from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.model import Variable
from fuzzyforge.tuner.model.loop import Loop

if TYPE_CHECKING:
    from fuzzyforge.tuner.loop.performance import Response

MAX_RESPONSES = 3
# In the order of drawing. The float loop lies on top of the C's, so it is thin and dotted.
LINES: dict[str, dict[str, Any]] = {
    "given": {"color": GREEN, "linewidth": 1.1},
    "PID": {"color": ORANGE, "linewidth": 1.1},
    "C": {"color": BLUE},
    "float": {"color": INK, "linewidth": 0.8, "linestyle": ":"},
}


def response_charts(loop: Loop, responses: Sequence["Response"]) -> Iterator[Chart]:
    for response in responses[:MAX_RESPONSES]:
        yield _chart(response, loop.sensor, response.measurements, response.setpoint)
        yield _chart(response, loop.actuator, response.outputs, None)


def _chart(response: "Response", end: Variable, traces: Mapping[str, Floats], setpoint: Floats | None) -> Chart:
    figure, axes = canvas.new_axes("time [s]", label(end), (canvas.SIZE[0], 2.8))
    if setpoint is not None:
        axes.plot(response.time, setpoint, color=FAINT, linewidth=1, linestyle="--", label="set point")
    for name, style in LINES.items():
        if name in traces:
            # An unstable loop must not flatten the others.
            axes.plot(
                response.time, np.clip(traces[name], *np.add(end.range, (-end.span, end.span))), label=name, **style
            )
    axes.margins(x=0)
    canvas.add_legend(axes)
    return Chart(f"{end.name}: {response.title}", figure)
