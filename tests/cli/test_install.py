"""What `cmake --install` leaves, used from another place than it was installed in."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import PROGRAM, PUMP_RECIPE, PUMP_TABLE, dinn


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", os.environ["DINN_BUILD"], "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_library_exports_its_header_and_nothing_else(prefix):
    exported = run("nm", "--dynamic", "--defined-only", "-j", prefix / "lib/libdinn.so").split()
    header = run("cc", "-E", "-P", prefix / "include/dinn.h")
    declared = re.findall(r"^(?!typedef).*?\b(dinn_\w+)\(", header, re.M)
    assert sorted(exported) == sorted(declared) and len(declared) > 50


def test_the_program_is_the_same_on_top_of_the_library(prefix, pump_model):
    program = str(prefix / "bin/dinn")
    assert str(prefix / "bin/../lib/libdinn.so.0") in run("ldd", program)
    dinn("train", PUMP_RECIPE, "--out", "m.h5", program=program)
    assert Path("m.h5").read_bytes() == pump_model.read_bytes()
    expected = dinn("predict", "m.h5", PUMP_TABLE).stdout
    assert dinn("predict", "m.h5", PUMP_TABLE, program=program).stdout == expected


def test_no_library_is_taken_from_the_working_directory(prefix):
    for name in ("libjansson.so.4", "libdinn.so.0"):
        Path(name).write_text("no library")
    for program in (PROGRAM, prefix / "bin/dinn"):
        assert run(program, "--version").startswith("dinn ")


def test_the_example_builds_both_ways_and_runs(prefix):
    examples = prefix / "share/doc/dinn/examples"
    found = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", "dinn", env=found).split()
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    run("cc", *strict, examples / "train_and_bound.c", *flags)
    run("c++", "-fsyntax-only", "-x", "c++", prefix / "include/dinn.h")
    run("cmake", "-G", "Ninja", "-S", examples, "-B", "b", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "b")
    lower, upper = map(float, re.findall(r"\d+\.\d+", run("b/train_and_bound")))
    assert 17 < lower < 18 < upper < 19


def test_the_manual_page_has_every_command_and_option(prefix):
    page = (prefix / "share/man/man1/dinn.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  (\w+) ", dinn("--help").stdout, re.M)
    assert "train" in commands
    for command in commands:
        assert f"\\fBdinn {command}\\fR" in page
        for option in re.findall(r"^  (--\S+)", dinn(command, "--help").stdout, re.M):
            users = re.search(rf"\\fB{option}\\fR.*\n.*\n\.br\n\((.*)\)", page)[1]
            assert command in users.split(", ")


def complete(prefix, *words):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _dinn "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    completion = prefix / "share/bash-completion/completions/dinn"
    return run("bash", "-c", script, "bash", completion, prefix / "bin/dinn", *words).split()


def test_completion(prefix):
    assert complete(prefix, "pre") == ["predict", "prepare"]
    assert complete(prefix, "train", "--t") == ["--target", "--tolerance", "--threads"]
    assert complete(prefix, "predict", "--t") == ["--tolerance", "--threads"]
    assert complete(prefix, "predict", "--method", "=", "t") == ["tight"]
    assert complete(prefix, "predict", "") == []
    helped = dinn("cv", "--help").stdout
    for option in ("--backend", "--method", "--precision", "--product", "--by"):
        listed = re.search(rf"{option} NAME +(.*?)(, to test.*| \(default: by.*)?$", helped, re.M)[
            1
        ]
        names = set(re.findall(r"\w+", listed)) - {"or", "default"}
        assert set(complete(prefix, "cv", option, "")) == names


@pytest.mark.skipif(not shutil.which("mpirun"), reason="no MPI")
def test_the_installed_program_finds_its_mpi_module(prefix):
    if not (prefix / "lib/libdinn-mpi.so").exists():
        pytest.skip("not built with MPI")
    launch = ["--allow-run-as-root", "--oversubscribe", "-n", 2, prefix / "bin/dinn"]
    stages = "stages=[{kind: point, epochs: 1}]"
    result = dinn(*launch, "train", PUMP_RECIPE, "--set", stages, "--out", "m.h5", program="mpirun")
    assert "2 ranks share each batch" in result.stderr
