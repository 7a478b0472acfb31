import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.search import GA, PSO, Bits, Generation, Joined, Reals, Stop, Symbols, maximize, minimize
from fuzzyforge.tuner.search.genetic import cutoff_copies

WAVE_SPACE = Bits([(-1, 2)], 22)
S1, S2, S3 = map(WAVE_SPACE.parse, ("1000101110110101000111", "0000001110000000010000", "1110000000111111000101"))
METHODS = [GA(), GA(selection="roulette"), GA(selection="cutoff"), PSO()]
BOX = Reals([(-5, 5)] * 3)


def wave(values):
    return values[..., 0] * np.sin(10 * np.pi * values[..., 0]) + 2


def bowl(values):
    return ((values - [1, -2, 3]) ** 2).sum(axis=-1)


def wave_of(chromosome):
    return pytest.approx(wave(WAVE_SPACE.decode(chromosome)), abs=6e-6)


def test_the_textbook_strings_have_its_fitness():
    assert [wave_of(each) for each in (S1, S2, S3)] == [2.58635, 1.07888, 3.25065]


def test_one_point_crossover_gives_the_textbook_children():
    children = WAVE_SPACE.cross_after(S2, S3, 5)
    assert list(map(WAVE_SPACE.spell, children)) == ["0000000000111111000101", "1110001110000000010000"]
    assert list(map(wave_of, children)) == [1.90967, 3.45925]


@pytest.mark.parametrize(
    ("bit", "string", "fitness"), [(5, "1110100000111111000101", 0.91774), (10, "1110000001111111000101", 3.34355)]
)
def test_a_flipped_bit_gives_the_textbook_mutant(bit, string, fitness):
    mutant = WAVE_SPACE.mutate(S3, np.arange(1, 23) == bit, None)
    assert (WAVE_SPACE.spell(mutant), wave_of(mutant)) == (string, fitness)


@pytest.mark.parametrize("method", [GA(), PSO()], ids=["ga", "pso"])
def test_95_of_100_seeds_find_the_top_of_the_wave(method):
    stop = Stop(target=3.8502)
    runs = [maximize(wave, WAVE_SPACE, method=method, stop=stop, seed=seed, vectorized=True) for seed in range(100)]
    assert sum(run.score >= 3.8502 for run in runs) >= 95


def test_roulette_finds_the_textbook_maximum():
    result = maximize(wave, WAVE_SPACE, method=GA(selection="roulette"), stop=Stop(generations=400), vectorized=True)
    assert (result.score, result.values[0]) == pytest.approx((3.850274, 1.850547), abs=2e-5)


def test_cutoff_gives_the_freed_places_to_the_fittest():
    # Relative fitness 0.25, 2, 1.25, 0.5.
    assert cutoff_copies(np.array([1.0, 8, 5, 2]), 0.75).tolist() == [0, 2, 2, 0]


def test_roulette_gives_places_in_proportion_to_fitness():
    copies = GA(selection="roulette").copies(np.tile([1.0, 3.0], 5000), np.random.default_rng(0))
    assert copies[1::2].sum() / 10_000 == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_minimises_a_function_of_one_chromosome(method):
    result = minimize(lambda values: float(bowl(values)), BOX, method=method)
    assert result.values == pytest.approx([1, -2, 3], abs=0.15)
    assert result.history == tuple(sorted(result.history, reverse=True))


@pytest.mark.parametrize("method", [GA(), PSO()])
def test_real_bit_and_symbolic_genes_share_a_chromosome(method):
    space = Joined(Reals([(-5, 5)]), Bits([(-3, 4)], 3), Symbols([5]))
    assert minimize(bowl, space, method=method, vectorized=True).values == pytest.approx([1, -2, 3], abs=1e-2)


def test_without_crossover_or_mutation_nothing_new_is_evaluated():
    assert minimize(bowl, BOX, method=GA(population=10, crossover=0, mutation=0)).state.evaluations == 10


def test_the_elite_survive_any_mutation():
    tops = []
    minimize(bowl, BOX, method=GA(mutation=1), on_generation=lambda state: tops.append(state.fitness.max()))
    assert tops == sorted(tops)


@pytest.mark.parametrize(
    ("stop", "reason"),
    [
        (Stop(generations=3), "generations"),
        (Stop(target=0.5), "target"),
        (Stop(generations=10**6, patience=5, tolerance=0.5), "converged"),
        (Stop(seconds=0), "time"),
    ],
)
def test_it_says_why_it_stopped(stop, reason):
    assert minimize(bowl, BOX, stop=stop).stopped == reason


def test_a_starting_chromosome_is_never_lost():
    assert minimize(bowl, BOX, method=PSO(), start=[1, -2, 3], stop=Stop(generations=2)).score == 0


def test_nan_is_the_worst_score():
    assert minimize(lambda values: np.nan if values[0] < 2 else values[0], BOX).score == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_a_resumed_search_ends_as_an_unbroken_one(method):
    half = minimize(bowl, BOX, method=method, stop=Stop(generations=5))
    saved = Generation.from_json(json.loads(json.dumps(half.state.as_json())))
    resumed, whole = (minimize(bowl, BOX, method=method, stop=Stop(generations=12), resume=at) for at in (saved, None))
    assert (resumed.values.tolist(), resumed.history) == (whole.values.tolist(), whole.history)


def test_workers_do_not_change_the_result():
    options = {"stop": Stop(generations=10), "vectorized": True, "batch": 7}
    with ThreadPoolExecutor(3) as pool:
        assert minimize(bowl, BOX, executor=pool, **options).history == minimize(bowl, BOX, **options).history


def test_ctrl_c_keeps_the_best_so_far():
    seen = []

    def interrupted(values):
        if len(seen) == 120:
            raise KeyboardInterrupt
        seen.append(bowl(values))
        return seen[-1]

    result = minimize(interrupted, BOX, method=PSO(population=40))
    assert (result.stopped, result.score) == ("interrupted", min(seen))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Reals([(1, 0)]),
        lambda: Bits([(0, 1)], 0),
        lambda: GA(population=1),
        lambda: GA(mutation=2),
        lambda: WAVE_SPACE.parse("012"),
        lambda: minimize(lambda values: 0.0, BOX, vectorized=True),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(InputError):
        make()
