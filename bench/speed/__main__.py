"""Times every feature through the program, C and Python, beside its peers, as Markdown tables."""

import argparse
import os
import tempfile
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from speed import files, prediction, products, rivals, steps, training
from speed.timing import Case, tabulate

PARTS: dict[str, Callable[[], Iterable[Case]]] = {
    "steps": steps.dense,
    "layers": steps.layers,
    "training": training.cases,
    "prediction": prediction.arrays,
    "text": prediction.text,
    "products": products.cases,
    "tables": files.tables,
    "models": files.models,
    "start": files.start,
    "rivals": rivals.cases,
}


def main() -> None:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"headline, {', '.join(PARTS)}")
    parser.add_argument("--only", default="", metavar="TEXT", help="the cases whose names have it")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--baseline",
        type=lambda name: Path(name).resolve(),
        metavar="SCRIPT",
        help="for `headline`: takes --layers, --batch, --seconds and --compile, "
        "and prints what `dinn bench --json` does",
    )
    given = parser.parse_args()
    known: dict[str, Callable[[], Iterable[Case]]] = {}
    if given.baseline:
        known["headline"] = partial(steps.headline, given.baseline)
    known |= PARTS
    if unknown := set(given.parts) - set(known):
        parser.error(f"no part {', '.join(unknown)}; `headline` needs --baseline")
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"
    short = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in given.parts or known:
            print(f"\n### {name}\n")
            short += tabulate((c for c in known[name]() if given.only in c.name), given.rounds)
    print(f"\n{len(short)} are slower than a peer, or over twice their floor.")
    for ratio, name in sorted(short):
        print(f"- {ratio:.2f}: {name}")


main()
