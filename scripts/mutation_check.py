#!/usr/bin/env python3
"""Check that a test fails without each rounding term.

Works on a copy of the tree. It flips each rounding direction in src/formulas in turn, and removes
each term in TERMS, which for CUDA also has barriers and the edges of graphs.
Arguments, if any, choose the mutants whose description contains one of them.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FLIPPED = {"UP": "DOWN", "DOWN": "UP", "side": "-side", "-side": "side"}

# For each test and file, what to replace and with what.
TERMS: dict[tuple[str, str], list[tuple[str, str]]] = {
    ("directions", "formulas/elementary.h"): [
        ("side == UP ? lit(3) : lit(1)", "lit(1)"),
        ("side == UP ? lit(1) : lit(0)", "lit(0)"),
        ("lit(LN2_TAIL_ABOVE)", "lit(LN2_TAIL_BELOW)"),
        ("lit(LOG2E_ABOVE)", "lit(LOG2E_BELOW)"),
    ],
    ("products", "formulas/product.h"): [
        ("muladd(UP, terms.gamma, size, rad)", "rad"),
        ("muladd(UP, rad, terms.inflate, terms.floor)", "add(UP, rad, terms.floor)"),
        ("muladd(UP, rad, terms.inflate, terms.floor)", "mul(UP, rad, terms.inflate)"),
        ("add(UP, a.rad, terms.lift)", "a.rad"),
        ("add(UP, b.rad, terms.lift)", "b.rad"),
    ],
    ("products", "host/backend/cpu/kernels/pack.c"): [
        ("first + 0xffff", "first"),
        ("second + 0xffff", "second"),
        ("at_most(f.first, lit(0)) & ", ""),
        (" & at_most(x.rad, lit(0))", ""),
    ],
    ("products", "host/backend/cpu/kernels/sparse.c"): [("at + last", "at")],
    ("seam", "host/backend/cpu/kernels/product.c"): [
        ("finite ? sets : nullptr", "sets"),
        ("x.lo += lit(0);", ";"),
    ],
    ("cli_layers", "host/model/allowance.c"): [
        ("span_point(6 * f.roundoff)", "span_point(5 * f.roundoff)"),
        ("STEM_LSTM ? 1 : terms + 1", "STEM_LSTM ? 0 : terms + 1"),
        ("STEM_LSTM ? 1 : terms + 1", "STEM_LSTM ? 1 : terms"),
        ("l->columns + (l->kind == STEM_GRU)", "l->columns"),
    ],
    ("cli_layers", "host/model/stem_pass.c"): [("MAP_LOOSEN", "MAP_COPY")],
    ("cli_layers", "host/bounds/stem_forms.c"): [
        ("MAP_ADD, {offsets}, {offsets, spare}", "MAP_COPY, {offsets}, {offsets}"),
        (
            "MAP_MUL, {offsets}, {room, d}",
            "MAP_COPY, {offsets}, {op_constant(f->net, op, STEM_ZERO, d)}",
        ),
    ],
    ("cli_layers", "host/bounds/classes.c"): [
        ("span_loosen(x, a.growth,", "span_loosen(x, 0,"),
        ("SOFTMAX_ERROR + classes", "SOFTMAX_ERROR"),
    ],
    ("shim_products", "gpu/kernels/factors.h"): [
        (" + 0xffff) >> 16", ") >> 16"),
        ("interval_add(x, interval_from_ball(mid))", "x"),
    ],
    ("shim_products", "gpu/kernels/sums.h"): [("fast_floor(count)", "0")],
    ("shim_products", "gpu/terms.c"): [
        ("(int)model->depth", "(int)model->depth / 4 + 1"),
        ("(int)model->block", "(int)model->block / 2"),
    ],
    ("shim_products", "gpu/piece.c"): [
        ("TENSOR_ROUNDOFFS = 8", "TENSOR_ROUNDOFFS = 1"),
        ("flushes = s.precision == DINN_FLOAT32", "flushes = false"),
    ],
    ("shim_arithmetic", "gpu/kernels/moves.h"): [
        ("ends ? UP : NEAREST", "NEAREST"),
        ("ends ? DOWN : NEAREST", "NEAREST"),
    ],
    ("shim_products", "gpu/kernels/folds.h"): [("BARRIER();", "")],
    ("shim_products", "gpu/kernels/tiles.h"): [
        ("terms);\n            BARRIER();", "terms);"),
        ("}\n            BARRIER();", "}"),
    ],
    ("shim_replay", "cuda/command.c"): [
        ("x->written || y->written", "x->written"),
        ("x->written || y->written", "y->written"),
        ("reads(c, after->addend);", ""),
        ("writes(c, after->activated);", ""),
    ],
    ("opencl_flushed_rounding", "opencl/primitives.cl"): [
        ("(sum - a < b) | ", ""),
        (" | (sum - b < a)", ""),
        ("pick(tiny, NORMAL_BITS,", "pick(tiny, 0,"),
        ("pick(excess > 0, size + 1, size)", "size"),
        ("pick(excess < 0, size - 1, size)", "size"),
        ("exponent <= -EXPONENT_BIAS", "exponent < -EXPONENT_BIAS"),
        ("pick(outer, NORMAL_BITS, 0), size", "0, size"),
        ("pick(outer, INFINITE_BITS, INFINITE_BITS - 1)", "INFINITE_BITS"),
        ("fma(fma(-guess, y, x), reciprocal, guess)", "guess"),
        ("fma(fma(-guess, guess, y), rough_reciprocal(2 * guess), guess)", "guess"),
        ("real_of(sign_of(x) | size), x", "x, x"),
    ],
    ("opencl_flushed_rounding", "host/backend/forms.h"): [("add(UP, second, lost)", "second")],
    ("arithmetic", "host/interval/upward.h"): [
        ("previous(above)", "above"),
    ],
    ("arithmetic", "host/backend/cpu/kernels/embedded_rounding.h"): [
        ("TO_POS_INF", "TO_NEAREST_INT"),
        ("TO_NEG_INF", "TO_NEAREST_INT"),
    ],
    ("products", "formulas/interval.h"): [(" + b.mid * lit(0)", "")],
    ("arithmetic", "host/backend/host_memory.c"): [
        ("{{-1, -1}, {1, 1}}", "{{1, 1}, {1, 1}}"),
        ("{{-1, -1}, {1, 1}}", "{{-1, -1}, {-1, -1}}"),
    ],
    ("arithmetic", "host/backend/cpu/threads.c"): [
        ("fp_mode_set(FP_UPWARD)", "fp_mode_set(FP_NEAREST)")
    ],
    ("decimal", "host/interval/decimal.c"): [
        ("fesetround(FE_DOWNWARD)", "fesetround(FE_TONEAREST)"),
        ("fesetround(FE_UPWARD)", "fesetround(FE_TONEAREST)"),
        ("fesetround(rounding)", "fesetround(FE_TONEAREST)"),
        ("SHORT_DIGITS = 15", "SHORT_DIGITS = 17"),
        ("MOST_DIGITS = 19", "MOST_DIGITS = 20"),
        (" - (remainder < 0)", ""),
        ("remainder != 0", "false"),
        ("(uint64_t)product != 0", "false"),
        ("(wide)bits * five != dividend", "false"),
        ("bits << (64 - spare) != 0", "false"),
        ("(inexact & negative)", "0"),
        (" - DBL_TRUE_MIN", ""),
        (" + DBL_TRUE_MIN", ""),
    ],
    ("methods", "formulas/activations.h"): [
        ("interval_hull(offsets, interval_point(lit(0)))", "offsets"),
        ("lesser(offsets.lo, -peak)", "offsets.lo"),
        ("greater(offsets.hi, peak)", "offsets.hi"),
        ("lit(4) * lesser", "lit(2) * lesser"),
    ],
    ("methods", "formulas/affine.h"): [
        (
            "interval_mul(in[0], in[1]), in[2])",
            "interval_mul(in[0], in[1]), interval_point(in[2].lo))",
        ),
        ("interval_sub(in[0], c)", "interval_point(lit(0))"),
        ("interval_mul(c, in[2])", "interval_mul(c, interval_point(in[2].lo))"),
        ("either_sign(in[0]), either_sign(in[1])", "in[0], in[1]"),
    ],
    ("real_forms", "host/bounds/real_forms.c"): [
        ("layer_weights(net, net->parameters, i), e}", "m, e}"),
        ("model->layers[i].inputs + 1", "2"),
        ("{0, t}", "{0, 0}"),
        ("{-t, t}", "{0, 0}"),
        ("{-all, all}", "{-t, t}"),
        ("{-all, all}", "{0, 0}"),
    ],
    ("enclosure", "formulas/affine.h"): [
        ("interval_around_zero(error.hi)", "interval_point(lit(0))"),
        ("k[LAYER_OVERFLOW_WIDTH].lo", "lit(INFINITY)"),
    ],
    ("process", "host/bounds/taylor.c"): [
        ("{1, 1.41422", "{0.99, 1.41422"),
        ("1.41422", "1.4"),
        ("1.73206", "1.71"),
        ("1.82575", "1.8"),
        ("second_order(&e, d)", "second_order(&e, 0)"),
        ("twice(twice(s))", "twice(s)"),
        ("interval_sub(twice(s), moment(e, 0))", "twice(s)"),
        ("interval_add(linear, rest)", "linear"),
        ("interval_add(value, rest)", "value"),
        ("1.125 * ROUNDOFF", "ROUNDOFF"),
    ],
    ("cli_convert", "host/exchange/folding.c"): [
        ("ROUNDINGS_OF_AN_OPERATION = 2", "ROUNDINGS_OF_AN_OPERATION = 0"),
        ("ROUNDINGS_OF_A_NORMALISATION = 8", "ROUNDINGS_OF_A_NORMALISATION = 0"),
        ("rounded(f, term, l->sizes.inputs + 1)", "term"),
    ],
    ("cli_verify", "host/verify/margins.c"): [
        ("4 * f.roundoff, 4 * f.normal", "0, 4 * f.normal"),
    ],
    ("cli_export", "host/exchange/controller.h"): [
        ("l->sum_error * (sizes + radius)", "0"),
        ("radius += r[i] * (size(x[i].lower) + x[i].upper)", "radius += 0"),
        ("l->absolute_error + ", ""),
    ],
    ("controller", "host/exchange/controller.h"): [
        ("SMALLEST);\n    return is_safe(*x);", "0);\n    return is_safe(*x);"),
        (
            "*x = loosened(*x, ROUNDOFF, SMALLEST);\n    return is_safe(*x) &&",
            "return is_safe(*x) &&",
        ),
        ("loosened(x, ROUNDOFF, SMALLEST)", "x"),
        (" + l->sum_floor", ""),
        ("0x1p-39", "0"),
        ("y[o], l->relative_error", "y[o], 0"),
    ],
    ("margins", "host/verify/margins.c"): [
        ("4 * f.roundoff, 2 * f.normal", "0, 2 * f.normal"),
        ("2 * f.normal", "0"),
        ("4 * f.normal", "0"),
    ],
    ("handles", "host/bounds/affine.c"): [
        ("->form))\n        copy_first_weights(f);", "->form))\n        (void)f;"),
    ],
    ("solvers", "host/bounds/search.c"): [
        ("s->settled = fmax(s->settled, enough);", ";"),
        ("s->settled = fmax(s->settled, uppers[count]);", ";"),
    ],
    ("cli_uncertainty", "host/interval/span.c"): [
        ("FP_UPWARD);\n    loosen_each", "FP_NEAREST);\n    loosen_each")
    ],
    ("team", "host/train/ranks/team.c"): [
        (
            "span_add(*(span *)sum, *(const span *)more)",
            "span_point(*(double *)sum + *(double *)more)",
        )
    ],
    ("solvers", "host/train/settle/normal_equations.c"): [
        ("span_mul(b.centre, a.coefficients[i])", "span_point(0)"),
        ("span_mul(ridge(e, i, j), span_point(s->guess[j]))", "span_point(0)"),
    ],
    ("decimal", "host/interval/span.h"): [
        ("nextafter(x, -INFINITY)", "x"),
        ("nextafter(x, INFINITY)", "x"),
    ],
    ("decimal", "host/recipe/uncertainty_section.c"): [
        ("span_point(units[u].per))).upper", "span_point(units[u].per))).lower"),
    ],
    ("cli_uncertainty", "host/data/uncertainty.c"): [
        ("radius.upper}", "radius.lower}"),
        ("rule->since)) + 1", "rule->since))"),
    ],
    ("trajectory", "formulas/activations.h"): [
        ("below(lit(0), z.lo)", "at_most(lit(0), z.lo)"),
        ("below(z.hi, lit(0))", "at_most(z.hi, lit(0))"),
    ],
    ("trajectory", "formulas/interval.h"): [
        ("below(lit(0), x.lo), k.lo", "at_most(lit(0), x.lo), k.lo"),
        ("below(x.hi, lit(0)), -k.lo", "at_most(x.hi, lit(0)), -k.lo"),
    ],
    ("enclosure", "host/model/allowance.c"): [
        ("weights, a.growth,", "weights, 0,"),
        ("a.growth, a.for_weights", "a.growth, 0"),
        ("biases, a.growth,", "biases, 0,"),
        ("rounding_growth(inputs + 1", "rounding_growth(inputs"),
        ("2 * (double)inputs * f.normal", "0"),
        ("info.relative_error * f.roundoff", "0"),
        ("info.absolute_error * f.roundoff", "0"),
        ("fmax(info.absolute_error * f.roundoff, f.normal)", "info.absolute_error * f.roundoff"),
        ("f.roundoff * f.largest", "INFINITY"),
    ],
    ("enclosure", "host/model/scaler.c"): [
        ("MAP_LOOSEN", "MAP_COPY"),
        ("span_point(f.normal)", "span_point(0)"),
        ("span_point(f.largest)", "span_point(INFINITY)"),
    ],
    ("enclosure", "formulas/maps.h"): [
        ("rounded_to(in[0], k)", "in[0]"),
        ("rounded_to(interval_mul(in[0], in[2]), k)", "interval_mul(in[0], in[2])"),
    ],
    ("cli_prediction", "host/bounds/prediction_text.c"): [
        ("FE_DOWNWARD", "FE_TONEAREST"),
        ("FE_UPWARD", "FE_TONEAREST"),
    ],
    ("cli_prediction", "host/store/json.c"): [
        ("nextafter(s.interval_mse.lower, 0)", "s.interval_mse.lower"),
        ("nextafter(s.interval_mse.upper, INFINITY)", "s.interval_mse.upper"),
    ],
    ("cli_prediction", "host/cli/evaluate.c"): [
        ("1 - PRINTING_MARGIN", "1"),
        ("1 + PRINTING_MARGIN", "1"),
    ],
}


@dataclass
class Mutant:
    test: str
    path: Path
    start: int
    old: str
    new: str

    def describe(self) -> str:
        line = self.path.read_text().count("\n", 0, self.start) + 1
        return f"{self.path.name}:{line}: {self.old!r} -> {self.new!r}"


def mutants(source: Path) -> Iterator[Mutant]:
    for path in sorted(source.glob("formulas/*.h")):
        text = path.read_text()
        for match in re.finditer(r"(?<=\w\()(UP|DOWN|-?side)(?=,)", text):
            yield Mutant("directions", path, match.start(), match[0], FLIPPED[match[0]])
    for (test, name), changes in TERMS.items():
        for old, new in changes:
            yield Mutant(test, source / name, (source / name).read_text().index(old), old, new)


def passes(build: Path, test: str) -> bool:
    program = re.sub("^(shim|opencl_flushed)_", "", test)
    targets = ["dinn"] if test.startswith("cli_") else [f"test_{program}"]
    targets += ["layer"] if test.startswith("opencl_") else []
    targets += ["shim"] if test.startswith("shim_") else []
    make = ["cmake", "--build", str(build), "--target", *targets]
    subprocess.run(make, check=True, capture_output=True)
    run = ["ctest", "--test-dir", str(build), "--no-tests=error", "-R", f"^{test}$"]
    return subprocess.run(run, capture_output=True).returncode == 0


def survives(mutant: Mutant, build: Path) -> bool:
    text = mutant.path.read_text()
    mutant.path.write_text(
        text[: mutant.start] + mutant.new + text[mutant.start + len(mutant.old) :]
    )
    try:
        return passes(build, mutant.test)
    finally:
        mutant.path.write_text(text)


def nvcc_option() -> list[str]:
    """The copy has no build folder, where scripts/setup may have put nvcc."""
    return [f"-DDINN_NVCC={path}" for path in ROOT.glob("build/cuda/nvidia/*/bin/nvcc")]


def main() -> int:
    subprocess.run([ROOT / "scripts/setup", "build", "test", "cuda"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        tree, build = Path(folder, "tree"), Path(folder, "build")
        shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns("build", ".git"))
        configure = ["cmake", "-G", "Ninja", "-S", str(tree), "-B", str(build), "-DDINN_TESTS=ON"]
        subprocess.run([*configure, *nvcc_option()], check=True, capture_output=True)
        words = sys.argv[1:] or [""]
        chosen = [m for m in mutants(tree / "src") if any(word in m.describe() for word in words)]
        for test in {mutant.test for mutant in chosen}:
            if not passes(build, test):
                sys.exit(f"{test} fails with nothing changed")
        survivors = 0
        for mutant in chosen:
            survived = survives(mutant, build)
            survivors += survived
            print("SURVIVED" if survived else "caught  ", mutant.describe(), flush=True)
    print(f"{len(chosen) - survivors} of {len(chosen)} mutants caught")
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
