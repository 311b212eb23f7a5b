"""Compares auto-queue with three shuffles on simulated users. Every result is simulated.

    python -m benchmarks.simulation [--quick] [--seed N]

The exit status is 1 if a target is missed. docs/rules.md describes the simulated users.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from benchmarks.simulated.catalog import SimulatedCatalog
from benchmarks.simulated.sessions import SessionLog, SessionRunner, compute_perplexity
from benchmarks.simulated.strategies import AutoQueue, MostPlayedShuffle, SameGenreShuffle, Shuffle
from benchmarks.simulated.user import SimulatedUser
from engine.engine import Engine
from engine.recommend.settings import DISCOVER, FAMILIAR, SKIPS_BEFORE_RESEED, DiscoverySettings

TRACK_COUNT = 20_000
DAY_COUNT = 10
RECOMMENDATIONS_PER_DAY = 50
BASELINES = {"Shuffle": Shuffle, "Most played": MostPlayedShuffle, "Same genre": SameGenreShuffle}
SEGUE = "Segue"
SEGUE_WITHOUT_AUDIO = "Segue, sound off"
MAX_RECOVERY_LENGTH = 3  # Recommendations outside the new genre, after a style switch.
MIN_DIVERSITY_RATIO = 0.9  # Of the last third of a month to its first third.

type TargetResults = dict[str, bool]  # Whether each named target was met.


class Simulation:
    def __init__(self, temporary_directory: Path, seed: int) -> None:
        self._template_directory = temporary_directory / "template"
        self._data_directory = temporary_directory / "data"
        self.catalog = SimulatedCatalog(TRACK_COUNT, seed)
        with closing(Engine(self._template_directory)) as engine:
            self.catalog.populate_store(engine)
            precision = self.catalog.compute_neighbor_precision(engine)
        print(f"{TRACK_COUNT:,} tracks. {precision:.0%} of the nearest by sound share a genre.")

    @contextmanager
    def create_runner(
        self, strategy_name: str, seed: int, has_history: bool = True
    ) -> Iterator[tuple[SessionRunner, Engine]]:
        """Yield a runner for a new user, and an engine on a fresh copy of the store."""
        shutil.copytree(self._template_directory, self._data_directory)
        user = SimulatedUser(self.catalog, seed)
        if has_history:
            user.generate_history()
        with closing(Engine(self._data_directory)) as engine:
            engine.audio.set_enabled(strategy_name != SEGUE_WITHOUT_AUDIO)
            if strategy_name in BASELINES:
                strategy = BASELINES[strategy_name](self.catalog, user)
            else:
                strategy = AutoQueue(self.catalog, user, engine)
            yield SessionRunner(self.catalog, user, strategy), engine
        shutil.rmtree(self._data_directory)

    def run_days(self, strategy_name: str, seed: int, has_history: bool) -> SessionLog:
        with self.create_runner(strategy_name, seed, has_history) as (runner, _):
            for day in range(DAY_COUNT):
                runner.run_day(day, RECOMMENDATIONS_PER_DAY, switches_style=True)
        return runner.log


def compare_strategies(
    simulation: Simulation, seeds: range, has_history: bool, segue_variants: list[str]
) -> TargetResults:
    scenario = "a month of history" if has_history else "no history"
    recommendation_count = DAY_COUNT * RECOMMENDATIONS_PER_DAY
    print(f"\n{recommendation_count} picks for each of {len(seeds)} listeners, with {scenario}")
    print(f"{'':18}skipped repeats artists distance broken  lost: after a choice, by skips alone")
    skip_rates = {}
    targets = {}
    for name in (*BASELINES, *segue_variants):
        logs = [simulation.run_days(name, seed, has_history) for seed in seeds]
        pooled = {
            field: np.concatenate([getattr(log, field) for log in logs]) for field in vars(logs[0])
        }
        artist_count = np.mean([len(set(simulation.catalog.artists[log.tracks])) for log in logs])
        skip_rates[name] = pooled["skipped"].mean()
        violation_count = pooled["violated_rule"].sum()
        recovery_after_choice = pooled["recovery_after_choice"].mean()
        recovery_after_skips = pooled["recovery_after_skips"].mean()
        print(
            f"{name:18}{skip_rates[name]:7.1%}{pooled['repeated'].mean():8.1%}{artist_count:8.0f}"
            f"{pooled['distance'].mean():9.2f}{violation_count:7}"
            f"{recovery_after_choice:22.1f}{recovery_after_skips:16.1f}",
            flush=True,
        )
        if name == SEGUE:
            best_baseline_rate = min(skip_rates[baseline] for baseline in BASELINES)
            recovers_quickly = recovery_after_choice < MAX_RECOVERY_LENGTH
            targets = {
                f"half the skips, with {scenario}": skip_rates[name] <= best_baseline_rate / 2,
                f"no rule broken, with {scenario}": not violation_count,
                f"recovery after a choice, with {scenario}": recovers_quickly,
            }
            # Without history, the new style is unknown and can only be found by random search.
            if has_history:
                targets["recovery by skips alone, from the second skip"] = (
                    recovery_after_skips - SKIPS_BEFORE_RESEED <= MAX_RECOVERY_LENGTH
                )
    return targets


def simulate_long_session(simulation: Simulation, seed: int) -> TargetResults:
    with simulation.create_runner(SEGUE, seed) as (runner, _):
        runner.run_day(0, DAY_COUNT * RECOMMENDATIONS_PER_DAY, switches_style=False)
    log = runner.log
    print(f"\nOne choice and then {len(log.tracks)} picks, by the hundred")
    for field in ("distance", "skipped"):
        means = np.reshape(getattr(log, field), (-1, 100)).mean(1)
        print(f"{field:18}", *(f"{mean:5.2f}" for mean in means))
    return {"no rule broken in one long session": not any(log.violated_rule)}


def compare_discovery_levels(simulation: Simulation, seed: int) -> None:
    songs = simulation.catalog.songs
    print("\n100 picks at each discovery level")
    for label, level in (("Familiar", FAMILIAR), ("the middle", 0.5), ("Discover", DISCOVER)):
        with simulation.create_runner(SEGUE, seed) as (runner, engine):
            engine.settings.update_section(DiscoverySettings, dial=level)
            known_songs = songs[runner.user.played_tracks]
            for day in (4, 8):
                runner.run_day(day, RECOMMENDATIONS_PER_DAY, switches_style=False)
        new_rate = np.mean(~np.isin(songs[runner.log.tracks], known_songs))
        skip_rate = np.mean(runner.log.skipped)
        print(f"{label:18}{new_rate:5.0%} never heard before{skip_rate:5.0%} skipped")


def simulate_feedback_loop(simulation: Simulation, seed: int) -> TargetResults:
    """Check that diversity holds over 30 days of training on Segue's own recommendations."""
    with simulation.create_runner(SEGUE, seed) as (runner, engine):
        for day in range(30):
            if day in (9, 19):
                engine.recommender.train_model()
            runner.run_day(day, RECOMMENDATIONS_PER_DAY, switches_style=True)
    log = runner.log
    catalog = simulation.catalog
    thirds = np.reshape(log.tracks, (3, -1))
    diversity = {
        "songs": [len(set(catalog.songs[third])) for third in thirds],
        "artists": [len(set(catalog.artists[third])) for third in thirds],
        "effective artists": [compute_perplexity(catalog.artists[third]) for third in thirds],
    }
    print("\n30 days of learning from its own picks, by ten days")
    for label, values in diversity.items():
        print(f"{label:18}", *(f"{value:5.0f}" for value in values))
    for field in ("skipped", "repeated"):
        rates = np.reshape(getattr(log, field), (3, -1)).mean(1)
        print(f"{field:18}", *(f"{rate:5.0%}" for rate in rates))
    stays_diverse = all(
        last >= MIN_DIVERSITY_RATIO * first for first, _, last in diversity.values()
    )
    return {"no narrowing": stays_diverse, "no rule broken in 30 days": not any(log.violated_rule)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--quick", action="store_true", help="only the comparison, with one user")
    parser.add_argument("--seed", type=int, default=0, help="seed for the catalog and the users")
    arguments = parser.parse_args()
    first_seed = 100 * arguments.seed
    seeds = range(first_seed, first_seed + (1 if arguments.quick else 3))
    variants = [SEGUE] if arguments.quick else [SEGUE, SEGUE_WITHOUT_AUDIO]
    with tempfile.TemporaryDirectory() as temporary_directory:
        simulation = Simulation(Path(temporary_directory), arguments.seed)
        targets = compare_strategies(simulation, seeds, has_history=True, segue_variants=variants)
        targets |= compare_strategies(simulation, seeds, has_history=False, segue_variants=[SEGUE])
        if not arguments.quick:
            compare_discovery_levels(simulation, first_seed)
            targets |= simulate_long_session(simulation, first_seed)
            targets |= simulate_feedback_loop(simulation, first_seed)
    print()
    for target, is_met in targets.items():
        print(f"{'met' if is_met else 'MISSED':7}{target}")
    return int(not all(targets.values()))


if __name__ == "__main__":
    raise SystemExit(main())
