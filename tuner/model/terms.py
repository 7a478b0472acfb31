"""A named membership function or Sugeno consequent."""

import math
from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Numbers
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model.shapes import CONSEQUENTS, SHAPES, Corners, Role

Trapezoid = tuple[float, float, float, float]


@dataclass(frozen=True)
class Term:
    """Its degree is `height` times the shape's, or one minus that when `complement` is set."""

    name: str
    shape: str
    parameters: tuple[float, ...]
    height: float = 1.0
    complement: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", tuple(map(float, self.parameters)))
        if problem := self._problem():
            raise InputError(f'term "{self.name}": {problem}')

    def _problem(self) -> str | None:
        values = self.parameters
        if not all(map(math.isfinite, values)):
            return "its parameters must be finite numbers"
        if not 0 <= self.height <= 1:
            return f"its height is {self.height:g}, and must be between 0 and 1"
        if self.is_consequent:
            return "a constant is one number" if self.shape == "constant" and len(values) != 1 else None
        if self.shape not in SHAPES:
            return f'"{self.shape}" is not a shape; use one of {", ".join([*SHAPES, *CONSEQUENTS])}'
        shape = SHAPES[self.shape]
        count = len(shape.parameters)
        if not values or (len(values) % count if shape.repeats else len(values) != count):
            wanted = ", ".join(shape.parameters) + (", ..." if shape.repeats else "")
            return f"a {self.shape} takes [{wanted}], not {len(values)} numbers"
        positions = [value for value, role in zip(values, self.roles, strict=True) if role == "position"]
        if shape.ordered and positions != sorted(positions):
            return f"its points {', '.join(f'{at:g}' for at in positions)} must not decrease"
        if any(value == 0 for value, role in zip(values, self.roles, strict=True) if role in ("width", "rate")):
            return f"a {self.shape} cannot have a zero width or slope"
        if self.shape in ("concave", "arc", "semi_ellipse") and values[0] == values[1]:
            return f"the two points of a {self.shape} must differ"
        if self.shape == "points" and not all(0 <= degree <= 1 for degree in values[1::2]):
            return "its degrees must be between 0 and 1"
        return None

    @property
    def is_consequent(self) -> bool:
        return self.shape in CONSEQUENTS

    @property
    def roles(self) -> tuple[Role, ...]:
        """The role of each parameter of a membership function."""
        roles = tuple(SHAPES[self.shape].parameters.values())
        return roles * (len(self.parameters) // len(roles))

    def degree(self, x: Numbers, parameters: Numbers = None) -> Numbers:
        """`parameters` stands in for the term's own, for a population of candidates."""
        return self._scaled(SHAPES[self.shape].degree(x, *(self.parameters if parameters is None else parameters)))

    def _scaled(self, degree: Numbers) -> Numbers:
        if self.height != 1:
            degree = degree * self.height
        return 1 - degree if self.complement else degree

    @property
    def corners(self) -> Corners | None:
        """(x, degree) from left to right, held beyond both ends. None for a curve."""
        corners = SHAPES[self.shape].corners
        return corners and [(x, float(self._scaled(degree))) for x, degree in corners(*self.parameters)]

    @property
    def landmarks(self) -> tuple[float, ...]:
        """The corners, or the places where a curve bends, in order."""
        landmarks = SHAPES[self.shape].landmarks
        places = landmarks(*self.parameters) if landmarks else [x for x, _ in self.corners or ()]
        return tuple(sorted(set(places)))

    def as_trapezoid(self, low: float, high: float) -> Trapezoid | None:
        """The trapezoid of height 1 that equals this term between `low` and `high`, if there is one."""
        corners = list(self.corners or ())
        if not corners:
            return None
        if corners[0][1] == 1:
            corners[:0] = [(min(low, corners[0][0]), degree) for degree in (0, 1)]
        if corners[-1][1] == 1:
            corners += [(max(high, corners[-1][0]), degree) for degree in (1, 0)]
        top = [index for index, (_, degree) in enumerate(corners) if degree != 0]
        if not top or any(degree != 1 for _, degree in corners[top[0] : top[-1] + 1]):
            return None
        a, b, c, d = (corners[index][0] for index in (top[0] - 1, top[0], top[-1], top[-1] + 1))
        # What lies wholly outside the range does not matter, so shoulders get one spelling.
        if b <= low <= c:
            a = b = low
        if b <= high <= c:
            c = d = high
        return a, b, c, d

    def as_ramp(self, low: float, high: float) -> tuple[float, float] | None:
        """For Tsukamoto: where a straight monotone term has degree 0, and where it first has degree 1."""
        if self.shape == "ramp" and self.height == 1 and not self.complement:
            return self.parameters[0], self.parameters[1]
        if (trapezoid := self.as_trapezoid(low, high)) is None:
            return None
        a, b, c, d = trapezoid
        return (a, b) if c == d else (d, c) if a == b else None

    def is_monotone(self, low: float, high: float) -> bool:
        curve = SHAPES[self.shape].inverse is not None and self.height == 1 and not self.complement
        return curve or self.as_ramp(low, high) is not None

    def inverse(self, degree: Numbers, low: float, high: float) -> Numbers:
        """Where a monotone term reaches `degree`."""
        if ramp := self.as_ramp(low, high):
            return ramp[0] + degree * (ramp[1] - ramp[0])
        inverse = SHAPES[self.shape].inverse
        assert inverse is not None
        return inverse(np.clip(degree, 1e-300, 1.0), *self.parameters)
