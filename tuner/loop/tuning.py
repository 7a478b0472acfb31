"""From a plant to a controller: the PID first, then a contest of structures that start from it, then the winner."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.fitting.constraints import Constraints, Freedom
from fuzzyforge.tuner.loop.families import FAR, Classical, Family, Fuzzy, Schedule, Shapes, Table
from fuzzyforge.tuner.loop.judges import Judge, Standing, tuning_judge
from fuzzyforge.tuner.loop.plant import OwnCost, Plant, Rig
from fuzzyforge.tuner.loop.searcher import Effort, Entrant, Searcher
from fuzzyforge.tuner.loop.structures import STRUCTURES, rule_table, scheduler, structures_for, wired
from fuzzyforge.tuner.model import Controller
from fuzzyforge.tuner.model.loop import Loop
from fuzzyforge.tuner.model.rules import require_choice
from fuzzyforge.tuner.search import PSO, Method

# Rounds that refine the winner: always this many, and up to this many while a hard scenario comes near a limit.
ROUNDS, MOST_ROUNDS = 2, 3
# A tuned structure must beat its own starting point by this share on validation, or the start is kept.
WORTHWHILE = 0.02
# The most samples in a scenario that get the whole budget, and the horizon assumed of a user's own simulator.
USUAL_SAMPLES = 350


@dataclass(frozen=True, kw_only=True)
class Wishes:
    name: str
    start: Controller | None = None
    structure: str | None = None
    terms: int = 5
    constraints: Constraints = field(default_factory=Constraints)
    freedom: Freedom = field(default_factory=Freedom)
    method: Method | None = None
    # Of each search, and there are about nine.
    generations: int | None = None
    effort: float = 1.0

    def __post_init__(self) -> None:
        if self.structure is not None:
            require_choice("the structure", self.structure, STRUCTURES)
        if self.start is None and (self.freedom.rules or self.freedom.loose or self.freedom.bits):
            raise InputError("with a plant, --rules, --loose and --bits are for a controller given with --from")
        if not 2 <= self.terms <= 9:
            raise InputError(f"a loop's inputs have between 2 and 9 terms, not {self.terms}")
        if not 0 < self.effort < math.inf or (self.generations is not None and self.generations < 1):
            raise InputError("the effort must be above 0, and there must be at least 1 generation")

    def as_json(self) -> dict[str, object]:
        stated = {
            "structure": self.structure,
            "terms": self.terms != Wishes.terms and self.terms,
            **asdict(self.freedom),
            "effort": self.effort != 1 and self.effort,
            "generations": self.generations,
            "method": self.method and repr(self.method),
        }
        return {key: value for key, value in stated.items() if value} | self.constraints.as_json()


@dataclass(frozen=True)
class Tuned:
    controller: Controller
    # The classical PID, and the user's own controller in its loop.
    pid: Loop | None
    given: Controller | None
    # Each structure's cost on validation, after the contest.
    contest: dict[str, float]
    history: tuple[float, ...]
    evaluations: dict[str, int]
    kept_start: bool


def _usual_effort(plant: Plant | OwnCost, wishes: Wishes) -> Effort:
    """One search's budget. It counts evaluations, not time, so that the result does not depend on the machine."""
    population, generations = 12, 8.0
    if isinstance(plant, Plant):
        population, generations = (32, 16.0) if plant.dynamics.takes_arrays else (16, 10.0)
        size = plant.samples(plant.duration) * max(len(plant.scenarios) + 40, 45) / 45
        generations *= max(min(USUAL_SAMPLES / size, 1), 0.4)
    # The searches are short and start near a good place, so the swarm is a greedy one.
    return Effort(
        wishes.method or PSO(population=population, informants=16, inertia=0.5),
        wishes.generations or math.ceil(generations * wishes.effort),
    )


class Tuning:
    def __init__(self, plant: Plant | OwnCost, wishes: Wishes, searcher: Searcher) -> None:
        self._plant, self._wishes, self._searcher = plant, wishes, searcher
        self._rig = plant.rig if isinstance(plant, OwnCost) else plant
        self._effort = _usual_effort(plant, wishes)
        self._judge: Judge = tuning_judge(plant, searcher.rng("tuning"))
        if self._rig is None and wishes.start is None:
            raise InputError("a cost function needs sample_time, sensor and actuator beside it, or --from CONTROLLER")
        # Making each family once finds a wish that cannot be met before any work is done.
        self._structures = self._possible_structures(self._guess(self._rig, False)) if self._rig else []
        searches = 1 + len(self._structures) + 1 + 2 * ROUNDS if self._rig else 1 + ROUNDS
        self.generations = self._effort.generations * searches

    def run(self) -> Tuned:
        if self._rig is None:
            return self._without_loop()
        searcher, usual = self._searcher, self._effort
        critic = self._judge.critic(searcher.rng("hard"))
        pid = self._first_pid(self._rig, critic)
        starts = [self._entrant(structure, _loop_of(pid)) for structure in self._structures]
        given = self._given(starts)
        # From here on the PID gets as many evaluations as all the fuzzy structures together.
        work = [(pid, usual.times(len(starts))), *((each, usual) for each in starts)]
        pid, *entrants = searcher.improve_all("contest", self._judge, work)
        validator = self._judge.validator(searcher.rng("contest"))
        contest = {entrant.label: validator.standing(entrant.controller) for entrant in entrants}
        # A broken limit can still be mended, so here it only counts against the cost.
        best = min(entrants, key=lambda each: contest[each.label].cost * (1 + 0.02 * contest[each.label].broken))
        spent = sum(entrant.evaluations for entrant in entrants if entrant is not best)
        pid, best = self._refined(pid, best, critic)
        plain, validator = self._plain(_loop_of(pid), given), self._judge.validator(searcher.rng("choice"))
        kept = not _is_worthwhile(validator.standing(best.controller), validator.standing(plain))
        evaluations = {"fuzzy": spent + best.evaluations, "pid": pid.evaluations}
        costs = {label: standing.cost for label, standing in contest.items()}
        return Tuned(plain if kept else best.controller, _loop_of(pid), given, costs, best.history, evaluations, kept)

    def _first_pid(self, rig: Rig, critic: Judge) -> Entrant:
        pid = self._searcher.improve(
            "first", self._judge, self._screened(rig), replace(self._effort.times(2), spread=3)
        )
        if (taught := self._judge.taught_by(critic, [pid.law])) is not self._judge:
            self._judge, pid = taught, self._searcher.improve("second", taught, pid, self._effort)
        return pid

    def _refined(self, pid: Entrant, best: Entrant, critic: Judge) -> tuple[Entrant, Entrant]:
        effort = replace(self._effort, spread=0.6)
        for number in range(MOST_ROUNDS):
            taught = self._judge.taught_by(critic, [best.law, pid.law])
            if number >= ROUNDS and taught is self._judge:
                break
            self._judge = taught
            pid, best = self._searcher.improve_all(f"round {number + 1}", taught, [(pid, effort), (best, effort)])
        return pid, best

    def _plain(self, pid: Loop, given: Controller | None) -> Controller:
        """What to fall back on: the PID written as rules, or the user's own controller, within the constraints."""
        if given is None:
            return self._entrant(self._structures[0], pid, 2).controller
        family = self._family(given)
        return family.controller(family.start) if self._wishes.constraints else given

    def _without_loop(self) -> Tuned:
        given, wishes = self._wishes.start, self._wishes
        assert given is not None
        family = Shapes(given, wishes.constraints, wishes.freedom)
        best = Entrant("given", family, family.start)
        self._judge(family, family.start[None], strict=True)
        for number in range(1 + ROUNDS):
            effort = replace(self._effort.times(2), spread=0.6**number)
            best = self._searcher.improve(f"round {number}", self._judge, best, effort)
        validator, plain = self._judge.validator(self._searcher.rng("choice")), family.controller(family.start)
        kept = validator.standing(plain) <= validator.standing(best.controller)
        return Tuned(
            plain if kept else best.controller, None, given, {}, best.history, {"fuzzy": best.evaluations}, kept
        )

    def _guess(self, rig: Rig, reverse: bool) -> Loop:
        """The middle of the first search, from the ranges and the time scale alone."""
        horizon = self._plant.duration if isinstance(self._plant, Plant) else USUAL_SAMPLES * rig.sample_time
        kp, reset = 3 * rig.actuator.span / rig.sensor.span, horizon / 8
        return Loop(
            sample_time=rig.sample_time,
            sensor=rig.sensor,
            actuator=rig.actuator,
            kp=kp,
            ki=kp / reset,
            kd=kp * reset / 20,
            reverse=reverse,
            filter_time=reset / 30,
            setpoint_time=reset / 2,
        )

    def _screened(self, rig: Rig) -> Entrant:
        """The best of a wide scatter of PIDs, acting in each direction."""
        found = []
        for reverse in (False, True):
            family, stage = Classical(self._wishes.name, self._guess(rig, reverse), FAR), f"screen {reverse}"
            scatter = family.space.random(4 * self._effort.method.population, self._searcher.rng(stage))
            # Only the gain may be anywhere. The times are seldom far from the guess.
            scatter[:, 1:-1] /= 2.5
            costs = self._searcher.costs(stage, self._judge, family, scatter)
            found.append((costs.min(), Entrant("PID", family, scatter[costs.argmin()], (), 2 * len(scatter))))
        cost, best = min(found, key=lambda pair: pair[0])
        if not math.isfinite(cost):
            # If the user's code is the cause, this shows where.
            self._judge(best.family, best.values[None], strict=True)
        return best

    def _possible_structures(self, pid: Loop) -> list[str]:
        """Those that can meet the constraints, with the plainest first."""
        start, chosen = self._wishes.start, self._wishes.structure
        offered = STRUCTURES if start is None else (start.loop.structure,) if start.loop else structures_for(start)
        if chosen:
            require_choice("the structure of this controller", chosen, offered)
        names = [chosen] if chosen else [name for name in offered if name != "pd" or len(offered) == 1]
        possible, objections = [], []
        for name in names:
            try:
                self._entrant(name, pid)
                possible.append(name)
            except InputError as objection:
                objections.append(objection)
        if not possible:
            raise objections[-1]
        return possible

    def _entrant(self, structure: str, pid: Loop, terms: int | None = None) -> Entrant:
        plant, wishes, start = self._plant, self._wishes, self._wishes.start
        terms = terms if terms and not (wishes.constraints or wishes.freedom.locked) else wishes.terms
        # The error that saturates the actuator, so that the table's edge does not weaken a larger step.
        largest_error = min(pid.actuator.span / pid.kp, pid.sensor.span)
        if isinstance(plant, Plant):
            largest_error = max(largest_error, *plant.step_sizes)
        make: Callable[[Controller], Family] = self._family
        if start and start.loop:
            loop = replace(start.loop, sample_time=pid.sample_time, sensor=pid.sensor, actuator=pid.actuator)
            controller = replace(start, loop=loop)
        elif start or structure != "scheduled":
            controller = wired(start or rule_table(wishes.name, structure, terms), structure, pid, largest_error)
        else:
            levels = plant.operating_range if isinstance(plant, Plant) else pid.sensor.range
            controller, make = scheduler(wishes.name, pid, levels, terms), self._schedule
        family = make(controller)
        return Entrant(structure, family, family.start)

    def _family(self, controller: Controller) -> Family:
        wishes = self._wishes
        if wishes.start:
            return Fuzzy(controller, wishes.constraints, wishes.freedom)
        return Table(controller, replace(wishes.constraints, odd=True), wishes.freedom)

    def _schedule(self, controller: Controller) -> Family:
        if self._wishes.constraints.odd:
            raise InputError("a schedule of gains cannot be odd; use the structure pid, pi or pd")
        self._wishes.freedom.check(controller.inputs)
        return Schedule(controller, self._wishes.constraints, self._wishes.freedom)

    def _given(self, starts: list[Entrant]) -> Controller | None:
        """The user's controller with its own terms and rules. If it came with no loop, it gets the best one found."""
        start, wishes = self._wishes.start, self._wishes
        if start is None:
            return None
        locked = Freedom(locked=[variable.name for variable in (*start.inputs, *start.outputs)])
        loops = [entrant.controller.loop for entrant in starts]
        if start.loop:
            return replace(start, loop=loops[0])
        families = [Fuzzy(replace(start, loop=loop), Constraints(), locked) for loop in loops]
        effort = replace(self._effort, spread=3)
        work = [
            (Entrant(each.label, family, family.start), effort) for each, family in zip(starts, families, strict=True)
        ]
        found = self._searcher.improve_all("gains", self._judge, work)
        for index, entrant in enumerate(found):
            family = Fuzzy(entrant.controller, wishes.constraints, wishes.freedom)
            starts[index] = replace(entrant, family=family, values=family.start)
        return min(found, key=lambda entrant: entrant.history[-1:]).controller


def _loop_of(pid: Entrant) -> Loop:
    assert isinstance(pid.family, Classical)
    return pid.family.genes.loop(pid.values)


def _is_worthwhile(tuned: Standing, plain: Standing) -> bool:
    return tuned < Standing(plain.broken, plain.cost - WORTHWHILE * abs(np.nan_to_num(plain.cost)))
