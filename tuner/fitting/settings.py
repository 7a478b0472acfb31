"""What the user asked of a tuning run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.fitting.constraints import Constraints, Freedom
from fuzzyforge.tuner.fitting.losses import LOSSES
from fuzzyforge.tuner.fitting.rows import HOLDOUTS
from fuzzyforge.tuner.model.rules import require_choice
from fuzzyforge.tuner.model.variables import KINDS, MAX_TERMS
from fuzzyforge.tuner.search import GA, PSO, Method

DEFAULT_FLASH = 4096
METHODS = ("ga", "pso", "none")
MOST_POPULATION = 10_000


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """None leaves a setting to the tuner, which fits it to the budget."""

    method: str = "ga"
    population: int | None = None
    generations: int | None = None
    selection: str | None = None
    crossover: float | None = None
    mutation: float | None = None
    elite: int | None = None
    # Strings of bits for the first generation.
    chromosomes: Sequence[str] = ()

    def __post_init__(self) -> None:
        require_choice("the method", self.method, METHODS)
        if self.method != "ga" and self._genetic:
            raise InputError(f"--{next(iter(self._genetic))} is a setting of the GA, and the method is {self.method}")
        if (self.generations or 0) < 0 or (self.population or 0) > MOST_POPULATION:
            raise InputError(f"the generations cannot be negative, nor the population above {MOST_POPULATION}")
        self.searcher(MOST_POPULATION)

    @property
    def _genetic(self) -> dict[str, Any]:
        names = ("selection", "crossover", "mutation", "elite")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def searcher(self, population: int) -> Method:
        size = max(population, (self.elite or 0) + 2) if self.population is None else self.population
        return PSO(population=size) if self.method == "pso" else GA(population=size, **self._genetic)

    def within(self, evaluations: float, most_population: int) -> tuple[Method, int]:
        """A method, and its generations, that take about this many evaluations."""
        method = self.searcher(min(max(round(0.7 * math.sqrt(evaluations)), 6), most_population))
        generations = max(round(evaluations / method.population), 2) if self.generations is None else self.generations
        return method, 0 if self.method == "none" else generations


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int = 0
    kind: str | None = None
    # Terms for every variable, or for those named.
    terms: int | Mapping[str, int] | None = None
    max_flash: int | None = None
    loss: str = "squared"
    holdout: str = "auto"
    # A factor on the budget of work.
    effort: float = 1.0
    search: SearchSettings = field(default_factory=SearchSettings)
    constraints: Constraints = field(default_factory=Constraints)
    freedom: Freedom = field(default_factory=Freedom)

    def __post_init__(self) -> None:
        require_choice("the kind", self.kind or KINDS[0], KINDS)
        require_choice("the loss", self.loss, LOSSES)
        require_choice("the hold-out", self.holdout, HOLDOUTS)
        if self.seed < 0 or not 0 <= self.effort <= 1000:
            raise InputError("the seed cannot be negative, and the effort is between 0 and 1000")
        for count in self.terms.values() if isinstance(self.terms, Mapping) else [self.terms]:
            if count is not None and not 2 <= count <= MAX_TERMS:
                raise InputError(f"a variable has between 2 and {MAX_TERMS} terms, not {count}")
        if self.search.chromosomes and self.freedom.bits is None:
            raise InputError("--chromosome gives strings of bits, so it needs --bits")

    @property
    def flash_limit(self) -> int:
        return DEFAULT_FLASH if self.max_flash is None else self.max_flash

    def terms_of(self, name: str) -> int | None:
        return self.terms.get(name) if isinstance(self.terms, Mapping) else self.terms

    def as_json(self) -> dict[str, Any]:
        """The seed, the loss and the method, and whatever else is not the default."""
        record: dict[str, Any] = {"seed": int(self.seed), "loss": self.loss, "method": self.search.method}
        for group in (self, self.search, self.freedom, self.constraints):
            for each in fields(group):
                value = getattr(group, each.name)
                value = value.item() if isinstance(value, np.generic) else value
                is_group = isinstance(value, SearchSettings | Freedom | Constraints)
                if not is_group and value != each.default and value not in ([], {}):
                    record[each.name] = value
        return record
