"""Times an `enclose` step on OpenCL beside the CLBlast products inside it.

The tests' layer (tests/opencl/layer.c) reads each kernel's times from the device. A step runs from
the start of its first kernel to the start of the next step's, so it has the gaps between them too.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

BUILD = Path(__file__).resolve().parent.parent / "build"


class Launch(NamedTuple):
    name: str
    start: int
    end: int
    terms: int


def read_trace(path: Path) -> list[Launch]:
    rows = (line.split() for line in path.read_text().splitlines() if line.startswith("ran"))
    return [
        Launch(name, int(start), int(end), int(m) * int(n) * int(k))
        for _, name, start, end, m, n, k in rows
    ]


def enclose_steps(launches: list[Launch]) -> list[list[Launch]]:
    """Each with the first launch of the next. A step ends by moving its counter on."""
    ends = [
        i + 2
        for i, (a, b) in enumerate(pairwise(launches))
        if (a.name, b.name) == ("run_map_I_ADAM", "run_convert")
    ]
    steps = [launches[a : b + 1] for a, b in pairwise(ends)]
    return [step for step in steps if step[0].name == step[-1].name == "run_gather"]


def nanoseconds_by_kernel(step: list[Launch]) -> Counter[str]:
    times: Counter[str] = Counter(step=step[-1].start - step[0].start)
    for launch in step[:-1]:
        ours = launch.name.startswith("run_")
        times[launch.name.removeprefix("run_") if ours else "CLBlast"] += launch.end - launch.start
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", default="7,500,500,500,1")
    parser.add_argument("--batch", default="256")
    parser.add_argument("--seconds", default="10")
    options = [f"--{key}={value}" for key, value in vars(parser.parse_args()).items()]
    with tempfile.NamedTemporaryFile() as trace:
        layer = {
            "OPENCL_LAYERS": str(BUILD / "tests/opencl/liblayer.so"),
            "DINN_LAYER_TRACE": trace.name,
        }
        command = [str(BUILD / "dinn"), "bench", "--backend", "opencl", *options]
        subprocess.run(command, env=os.environ | layer, check=True)
        steps = enclose_steps(read_trace(Path(trace.name)))
    times = [nanoseconds_by_kernel(step) for step in steps]
    for name, _ in times[-1].most_common(8):
        print(f"{name:20} {statistics.median(each[name] for each in times) / 1e6:9.3f} ms")
    ratio = statistics.median(each["step"] / each["CLBlast"] for each in times)
    calls = sum(launch.name.startswith("Xgemm") for launch in steps[-1])
    print(f"a step takes {ratio:.3f} times its {calls} CLBlast calls; median of {len(steps)}")


if __name__ == "__main__":
    main()
