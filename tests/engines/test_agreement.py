"""Every kind of generated program runs at full speed on the embedded engine, as on CmdStan."""

import re
from contextlib import nullcontext
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from kinds import KINDS, model_of
from scipy.special import i0e, i1e

from unwrap_stan.codegen.inits import starting_values
from unwrap_stan.engines import Source, declarations, open_program
from unwrap_stan.engines.cmdstan import compilation
from unwrap_stan.engines.embedded.twins import with_twins
from unwrap_stan.errors import StanError

BLOCKS = ("functions", "data", "transformed data", "parameters", "transformed parameters", "model")
FUNCTIONS = files("stan_templates") / "functions"


def embedded(kind):
    return open_program(Source(model_of(kind).stan_code), "embedded")


@pytest.mark.parametrize("kind", KINDS)
def test_no_generated_program_falls_to_the_slow_interpreter(kind):
    assert embedded(kind).obstacle(model_of(kind).stan_data) is None


def test_the_kinds_use_every_stan_function_between_them():
    programs = "".join(model_of(kind).stan_code for kind in KINDS)
    unused = [f.name for f in FUNCTIONS.iterdir() if f.read_text().splitlines()[0] not in programs]
    assert not unused
    assert "reduce_sum_static" in programs


def blocks_of(code, suffix):
    """The body of each block, with a suffix on the names of the variables that blocks share."""
    bodies = dict(re.findall(r"^(\w[\w ]*) \{\n(.*?)^\}", re.sub("//.*", "", code), re.M | re.S))
    declared = declarations(Source(code))
    constants = declarations(Source(f"data {{ {bodies.get('transformed data', '')} }}")).data
    names = "|".join([*declared.data, *constants, *declared.outputs])
    return {
        block: body if block == "functions" else re.sub(rf"\b({names})\b", rf"\1{suffix}", body)
        for block, body in bodies.items()
    }


def in_one_program(codes):
    """A program whose density is the product of theirs. It compiles far sooner than they would."""
    programs = [blocks_of(code, f"_of{k}") for k, code in enumerate(codes)]
    parts = {block: [own[block] for own in programs if block in own] for block in BLOCKS}
    definitions = re.findall(r"^  \w.*?^  \}\n", "".join(parts["functions"]), re.M | re.S)
    parts["functions"] = dict.fromkeys(definitions)
    parts["model"] = [f"{{\n{body}}}\n" for body in parts["model"]]
    return "".join(f"{block} {{\n{''.join(bodies)}}}\n" for block, bodies in parts.items())


def renamed(values):
    return {f"{name}_of{k}": x for k, own in enumerate(values) for name, x in own.items()}


@pytest.fixture
def unoptimised(monkeypatch):
    """Most of a compile goes on speed, which a few gradients do not need."""
    usual = compilation.toolchain_for

    def toolchain_for(cmdstan):
        toolchain = usual(cmdstan)
        return replace(toolchain, compile=[*toolchain.compile, "-O0"])

    monkeypatch.setattr(compilation, "toolchain_for", toolchain_for)
    monkeypatch.setattr(compilation, "claim_header", lambda *_: nullcontext())


def test_the_engines_give_the_same_log_density_and_gradient_for_a_glmm():
    """The tests of the choice of engine compile this program too."""
    model, rng = model_of("glmm"), np.random.default_rng(0)
    points = [starting_values(model._design, model._pilot, rng) for _ in range(3)]
    density, gradient = embedded("glmm").log_density(model.stan_data, points)
    expected = open_program(Source(model.stan_code), "cmdstan").log_density(model.stan_data, points)
    np.testing.assert_allclose(density, expected[0], rtol=0, atol=1e-8)
    np.testing.assert_allclose(gradient, expected[1], rtol=1e-8, atol=1e-9)


@pytest.mark.slow
@pytest.mark.usefixtures("unoptimised")
def test_the_engines_give_the_same_log_density_and_gradient_for_every_kind_of_program():
    models, rng = [model_of(kind) for kind in KINDS], np.random.default_rng(0)
    points = [[starting_values(m._design, m._pilot, rng) for m in models] for _ in range(3)]
    whole = open_program(Source(in_one_program(m.stan_code for m in models)), "cmdstan")
    data = renamed(model.stan_data for model in models)
    rest, gradients = whole.log_density(data, [renamed(point) for point in points])
    for kind, model, *own in zip(KINDS, models, *points, strict=True):
        program = embedded(kind)
        if not program.declarations.parameters:
            run = program.sample(model.stan_data, None, seed=1, chains=1, draws=1, warmup=0)
            rest = rest - run.stats["lp"].item()
            continue
        density, gradient = program.log_density(model.stan_data, own)
        expected, gradients = np.split(gradients, [gradient.shape[1]], axis=1)
        np.testing.assert_allclose(gradient, expected, rtol=1e-8, atol=1e-9, err_msg=kind)
        rest = rest - density
    assert gradients.size == 0
    np.testing.assert_allclose(rest, 0, atol=1e-8)


def peak_program(engine, edit=lambda text: text):
    function = edit((FUNCTIONS / "von_mises_peak.stan").read_text())
    code = f"""
        functions {{ {function} }}
        parameters {{ vector[1] kappa; }}
        model {{ target += von_mises_peak(kappa); }}"""
    return open_program(Source(code), engine)


def peaks_at(program, kappa):
    peak, gradient = program.log_density({}, [{"kappa": [k]} for k in kappa])
    return peak, gradient[:, 0]


@pytest.mark.parametrize("engine", ["embedded", "cmdstan"])
def test_the_normaliser_and_its_gradient_keep_their_digits_at_any_kappa(engine):
    kappa = np.r_[1e-8, np.geomspace(1e-3, 1e10, 40), 99_999.99, 1e5]
    peak, gradient = peaks_at(peak_program(engine), kappa)
    np.testing.assert_allclose(peak, -np.log(2 * np.pi * i0e(kappa)), rtol=0, atol=1e-10)
    # SciPy's own difference loses digits toward 1e10, which sets the tolerance.
    np.testing.assert_allclose(gradient, 1 - i1e(kappa) / i0e(kappa), rtol=1e-5)


def test_the_normalisers_twin_has_no_pole_and_never_overflows():
    kappa = np.r_[0, np.linspace(0.01, 40, 4000), np.geomspace(40, 1e300, 1000)]
    peak, _ = peaks_at(peak_program("embedded"), kappa)
    np.testing.assert_allclose(peak, -np.log(2 * np.pi * i0e(kappa)), rtol=0, atol=1e-12)


@pytest.mark.parametrize("engine", ["embedded", "cmdstan"])
def test_the_normaliser_refuses_a_negative_kappa(engine):
    with pytest.raises(StanError, match="failed while evaluating"):
        peaks_at(peak_program(engine), [-0.5])


def test_a_function_that_was_edited_runs_as_written():
    doubled = peak_program("embedded", lambda text: text.replace("= latest;", "= 2 * latest;"))
    assert peaks_at(doubled, [3.0])[0] == pytest.approx(-2 * np.log(2 * np.pi * i0e(3)))


@pytest.mark.parametrize("kind", KINDS)
def test_every_generated_normaliser_gets_its_twin(kind, tmp_path):
    model = model_of(kind)
    for source in Source(model.stan_code), Source.read(model.write(tmp_path / "model")):
        assert "von_mises_lpdf(0 |" not in with_twins(source)
