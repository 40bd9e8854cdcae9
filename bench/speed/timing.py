"""Timers for each interface, and the table that compares them."""

import math
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
LEAST_SECONDS = 0.1
INTERFACES = ("Program", "C", "Python")
FLOOR = "floor"

Timer = Callable[[], float]  # gives seconds


@dataclass(frozen=True)
class Case:
    """`timers` makes one for each interface that it has, and for each peer or for its floor."""

    name: str
    timers: Callable[[], Mapping[str, Timer]]


def repeated(call: Callable[..., object], *arguments: object, **options: object) -> Timer:
    """The first call only warms up, unless it takes over a second."""

    def timer() -> float:
        start, count = time.perf_counter(), 0
        call(*arguments, **options)
        if (first := time.perf_counter() - start) > 1:
            return first
        start = time.perf_counter()
        while (elapsed := time.perf_counter() - start) < LEAST_SECONDS:
            call(*arguments, **options)
            count += 1
        return elapsed / count

    return timer


def output(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return done.stdout


def program(*arguments: object) -> Timer:
    """The whole command."""
    return repeated(output, BUILD / "dinn", *arguments)


def in_c(*arguments: object) -> Timer:
    """A job of bench/calls.c."""
    return lambda: float(output(BUILD / "calls", *arguments))


def floor(multiplications: float, precision: str = "float32") -> Timer:
    """At the processor's peak rate."""
    return lambda: multiplications * (1 + (precision == "float64")) * float(output(BUILD / "peak"))


def spelt(seconds: float) -> str:
    power = min(max(math.floor(math.log10(seconds * 1.0005) / 3), -2), 0)
    return f"{seconds / 1000.0**power:.3g} {('s', 'ms', 'µs')[-power]}"


def medians(timers: Mapping[str, Timer], rounds: int) -> dict[str, float]:
    """They take turns, with a pause for idle threads to stop spinning."""
    times: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            time.sleep(0.12)
            times[name].append(timer())
    return {name: statistics.median(own) for name, own in times.items()}


def tabulate(cases: Iterable[Case], rounds: int) -> list[tuple[float, str]]:
    """Prints the slowest interface beside the fastest peer. Returns the cases that fall short."""
    print(f"| Case | {' | '.join(INTERFACES)} | Fastest peer | Its time | Least speed-up |")
    print("|---|--:|--:|--:|---|--:|--:|")
    short = []
    for case in cases:
        times = medians(case.timers(), rounds)
        peer = min((name for name in times if name not in INTERFACES), key=times.__getitem__)
        ratio = times[peer] / max(times.get(name, 0) for name in INTERFACES)
        verdict = f"{1 / ratio:.1f} floors" if peer == FLOOR else f"{ratio:.{1 + (ratio < 1)}f}×"
        if ratio < (0.5 if peer == FLOOR else 1):
            short.append((ratio, case.name))
            verdict = f"**{verdict}**"
        own = [spelt(times[name]) if name in times else "" for name in INTERFACES]
        cells = [case.name, *own, peer, spelt(times[peer]), verdict]
        print(f"| {' | '.join(cells)} |", flush=True)
    return short
