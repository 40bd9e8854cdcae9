"""The examples of the README and of docs/, run as they are written, on a small table."""

import re
import shlex
import shutil
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, program

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
FENCED = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)
COMMAND = re.compile(r"^(?: {4}(?:\$ |build/|mpirun -n \d+ )?|srun )dinn (\w+ [^#\n]*)", re.M)
# A synopsis, or a command on data that must be fetched. Only its options and recipes are checked.
NOT_RUN = re.compile(r"\[|\b(MODEL|RECIPE|FILE)\b|air-quality|AirQuality|mnist")
# The default trials would take a minute for each page.
BRIEF = {"stages.0.epochs": 3, "stages.0.l2": 0.1, "stages.0.width_weight": 0.01}


def blocks(language):
    return [
        pytest.param(text, id=f"{page}-{number}")
        for page, whole in PAGES.items()
        for number, (found, text) in enumerate(FENCED.findall(whole))
        if found == language
    ]


def readings(rows):
    draw = np.random.default_rng(0)
    names = ["level", "rain", "pressure", "ozone", "humidity", "temperature", "depth"]
    table = pd.DataFrame(draw.uniform(20, 80, (rows, len(names))).round(1), columns=names)
    return table.assign(flow=(table.level + table.rain / 2 + draw.normal(size=rows)).round(1))


@pytest.fixture(autouse=True)
def files(in_empty_folder):
    table = readings(60)
    table.to_csv("table.csv", index=False)
    table.assign(state=np.where(table.flow > 75, "worn", "sound")).to_csv("pumps.csv", index=False)
    Path("datasets").symlink_to(ROOT / "datasets")
    search = next(text for _, text in FENCED.findall(PAGES["comparing.md"]) if "search:" in text)
    data = "data: {file: table.csv, targets: flow, uncertainty: {tolerance: 1%}}\n"
    Path("recipe.yaml").write_text(data + search)
    for name in ("model", "other"):
        program("train", "recipe.yaml", "--set", "stages.1.epochs=1", "--out", f"{name}.h5")
    program("export", "model.h5", "--out", "net.onnx")


def briefly(words):
    """Only the first stage's own choices are cut short."""
    defaults = words[0] in ("train", "cv") and "--data" in words and "model.kind" not in str(words)
    more = [word for pair in BRIEF.items() for word in ("--set", "{}={}".format(*pair))]
    return words + (more if defaults else [])


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if COMMAND.search(text)])
def test_commands(page):
    for line in COMMAND.findall(PAGES[page]):
        words = shlex.split(line.replace("$SLURM_ARRAY_TASK_ID", "1"))
        options = program(words[0], "--help")
        for option in re.findall(r"--[a-z-]+", line):
            assert re.search(rf"{option}\b", options), line
        assert all(Path(word).exists() for word in words if re.match(r"datasets/.*yaml", word))
        if NOT_RUN.search(line):
            continue
        out = Path(words[words.index("--out") + 1]) if "--out" in words else None
        if out and out.exists() and "--resume" not in words:
            out.unlink()
        printed = program(*briefly(words))
        assert printed or "--part" in words or out.stat().st_size, line


@pytest.mark.parametrize("text", blocks("yaml"))
def test_recipes(text):
    table = readings(9000 if "window" in text else 60)
    if "input: [1, 28, 28]" in text:
        table = pd.DataFrame(np.random.default_rng(0).uniform(size=(60, 785)).round(2))
        table = table.add_prefix("pixel").rename(columns={"pixel784": "flow"})
    else:
        table["hour_number"] = table.index
    if "date: date" in text:
        table["date"] = pd.date_range("2026-02-01", periods=len(table))
        table["shallowest"], table["deepest"] = table.depth - 1, table.depth + 1
    table.to_csv("table.csv", index=False)
    Path("pump.csv").symlink_to(ROOT / "datasets/pump.csv")
    Path("example.yaml").write_text(text)
    more = [] if "file:" in text else ["--data", "table.csv"]
    more += [] if "targets:" in text else ["--target", "flow"]
    more += [] if "stages:" in text else ["--set", "stages=[{kind: bounds, epochs: 1, rate: 1e-5}]"]
    program("train", "example.yaml", *more, "--out", "example.h5")
    assert "Enclosure" in program("info", "example.h5")


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "```python" in text])
def test_python(page, capsys):
    table = pd.read_csv("table.csv")
    names = {"X": table.drop(columns="flow"), "y": table.flow}
    for language, text in FENCED.findall(PAGES[page]):
        if language == "python":
            exec(text.replace("IntervalRegressor(", f"IntervalRegressor(settings={BRIEF}, "), names)
    assert np.all(names["lower"] <= names["upper"]) if "lower" in names else names["weights"].size


@pytest.mark.parametrize("text", blocks("c"))
def test_c(text):
    """A declaration must match the exported file's, and statements must match the library's."""
    if "model_bounds" in text:
        program("export", "model.h5", "--out", "bounds.c")
        source = '#include "bounds.c"\nenum { TARGETS = 1, FEATURES = 7 };\n' + text
    else:
        source = (
            textwrap.dedent("""\
            #include "dinn.h"
            void example(dinn_backend *backend, dinn_model *model, dinn_predictor *predictor,
                         dinn_interval *bounds, dinn_interval *features, double *readings) {
            """)
            + text
            + "}\n"
        )
    Path("example.c").write_text(source)
    subprocess.run(["cc", "-Werror", f"-I{ROOT}/include", "-c", "example.c"], check=True)


def test_an_activation_is_added_in_no_backend():
    for folder in ("src", "tests"):
        shutil.copytree(ROOT / folder, folder)
    patch = "".join(text for _, text in FENCED.findall(PAGES["activation.md"]))
    assert set(re.findall(r"^\+\+\+ b/(.*)/", patch, re.M)) == {"src/formulas", "tests"}
    subprocess.run(["git", "apply"], input=patch, text=True, check=True)
    compiler = ["cc", "-std=gnu23", "-D_GNU_SOURCE", "-DDINN_BITS=32", "-Werror", "-Isrc"]
    compiler += ["-Isrc/host", f"-I{ROOT}/include", "-c"]
    subprocess.run(
        [*compiler, "tests/activations.c", "src/host/backend/reference/kernels.c"], check=True
    )
    assert b"hard_tanh_relax" in Path("kernels.o").read_bytes()


def test_dependencies_point_one_way():
    chain = re.search(r"^`cli` →.*", PAGES["architecture.md"], re.M)[0].split("→")
    level = {name: i for i, names in enumerate(chain) for name in re.findall(r"\w+", names)}
    for folder in filter(Path.is_dir, (ROOT / "src/host").iterdir()):
        for path in folder.rglob("*.[ch]"):
            used = set(re.findall(r'#include "(\w+)/', path.read_text())) & level.keys()
            assert all(level[name] > level[folder.name] for name in used - {folder.name}), path
