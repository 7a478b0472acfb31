"""What a page can show. Each part is left out where there is nothing to show."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fuzzyforge.api.generate import Verified
from fuzzyforge.codegen.verification import Rows
from fuzzyforge.tuner.findings import Finding
from fuzzyforge.tuner.model import Controller

if TYPE_CHECKING:
    from fuzzyforge.api.profile import Profile
    from fuzzyforge.tuner.loop.performance import Response


@dataclass(frozen=True)
class Headline:
    """One of the figures at the top of the page."""

    title: str
    figure: str
    remark: str
    is_warning: bool = False


@dataclass(frozen=True, kw_only=True)
class Evidence:
    verified: Verified
    findings: Sequence[Finding]
    headlines: Sequence[Headline] = ()
    # The tuner's verdict, as the terminal has it.
    tuning_lines: Sequence[str] = ()
    before: Controller | None = None
    # The best value of `measure` after each generation.
    history: Sequence[float] = ()
    measure: str = ""
    rows: Rows | None = None
    # The places in `controller.rules` of the rules that no row supports.
    unsupported: Collection[int] = ()
    responses: Sequence["Response"] = ()
    costs: Sequence["Profile"] = ()
    notes: Sequence[str] = ()
