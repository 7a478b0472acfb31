"""The options that `generate` and `verify` must agree on.

NAME.json records them, so that a failure can name one that was forgotten. They never decide a verdict: each changes
what the C is compared with, or how closely, and that is not for the code under test to say.
"""

import shlex
from dataclasses import dataclass, field, fields, replace
from typing import Any

from fuzzyforge.adjustments import Ranges, Raws, adjusted
from fuzzyforge.codegen.fingerprint import fingerprint
from fuzzyforge.codegen.interface import DEFAULT_TOLERANCE
from fuzzyforge.codegen.verification import check_tolerance
from fuzzyforge.codegen.verification.description import Description
from fuzzyforge.tuner.formats.source import number_text
from fuzzyforge.tuner.model import Controller

RECORD_KEY = "generated_with"


@dataclass(frozen=True)
class CodeOptions:
    ranges: Ranges = field(default_factory=dict)
    raw: Raws = field(default_factory=dict)
    exact_centroid: bool = False
    tolerance: float = DEFAULT_TOLERANCE

    @classmethod
    def recorded(cls, description: Description, controller: Controller) -> "CodeOptions | None":
        """None when the record is damaged, or does not fit the controller."""
        try:
            options = cls(**cls(**description.document.get(RECORD_KEY, {})).keywords())
            check_tolerance(options.tolerance)
            options.applied_to(controller)
        except (AttributeError, OverflowError, TypeError, ValueError):
            return None
        return options

    def applied_to(self, controller: Controller) -> Controller:
        return adjusted(controller, self.ranges, self.raw, self.exact_centroid)

    def keywords(self) -> dict[str, Any]:
        """Those that are not at their defaults, in plain numbers and a fixed order."""
        plain = (
            {name: (float(low), float(high)) for name, (low, high) in sorted(self.ranges.items())},
            {name: (int(first), int(last)) for name, (first, last) in sorted(self.raw.items())},
            bool(self.exact_centroid),
            float(self.tolerance),
        )
        pairs = zip((each.name for each in fields(self)), plain, strict=True)
        return {key: value for key, value in pairs if value != getattr(CodeOptions(), key)}

    def words(self) -> list[str]:
        """Each option as it is typed in a shell."""
        words = [
            f"{option} {shlex.quote(f'{name}={number_text(first)}:{number_text(last)}')}"
            for option, pairs in (("--range", self.ranges), ("--raw", self.raw))
            for name, (first, last) in sorted(pairs.items())
        ]
        words += ["--exact-centroid"] * bool(self.exact_centroid)
        return words + [f"--tolerance {self.tolerance * 100:.12g}%"] * (self.tolerance != DEFAULT_TOLERANCE)

    def needed_by_verify(self, controller: Controller) -> "CodeOptions":
        """`verify` reads new scales from NAME.json, so an option that sets no more than those can be left out."""
        model, needed = self.applied_to(controller), replace(self, tolerance=max(self.tolerance, DEFAULT_TOLERANCE))
        pairs = zip((*controller.inputs, *controller.outputs), (*model.inputs, *model.outputs), strict=True)
        if fingerprint(model) == fingerprint(controller) and all(old.raw in (None, new.raw) for old, new in pairs):
            return CodeOptions(tolerance=needed.tolerance)
        return needed
