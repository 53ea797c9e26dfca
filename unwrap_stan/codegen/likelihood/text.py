"""The likelihood as Stan text, in the form by rows or in the most compact one that is exact."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from unwrap_stan.codegen.likelihood.views import likelihood_view
from unwrap_stan.codegen.templates import environment
from unwrap_stan.compression.cubature import can_weigh_cells
from unwrap_stan.design.design import Design
from unwrap_stan.likelihood import recording
from unwrap_stan.likelihood.densities import Density, quadrature

# With fewer cells, or fewer for each group effect, handing out the slices costs what they gain.
_LEAST_CELLS, _LEAST_CELLS_PER_EFFECT = 2000, 20
_LEAST_CONTINUOUS = 100


@dataclass(frozen=True)
class StanLikelihood:
    """The pieces that a program places. None is indented, and none ends with a line break.

    `sentences` state the likelihood in words, and `notes` explain its data. `data` opens the data
    block: it declares `N` or `N_cells`, the headings, and the levels of the `groupings` named.
    `statements` add to the target. They need each parameter as a vector of that length, unless
    they are among those that `computes_parameters` themselves. `functions` are those that they
    may call beside the library's, under their names less any `_lpdf`.
    """

    sentences: list[str]
    notes: list[str]
    data: str
    groupings: list[str]
    statements: str
    computes_parameters: bool
    functions: dict[str, str]


def write_likelihood(design: Design, *, by_row: bool, layout: Mapping[str, Any]) -> StanLikelihood:
    """`layout` is the context of predictor.jinja, which only a likelihood in slices needs."""
    view, form = likelihood_view(design), "rows" if by_row else _compact_form(design)
    template = environment().get_template(f"likelihoods/{form}.stan.jinja")
    macros: Any = template.make_module({**layout, **view})
    definition = macros.functions().strip()
    names = re.findall(r"^real (\w+?)(?:_lpdf)?\(", definition, flags=re.MULTILINE)
    functions = dict.fromkeys(names, definition)
    for component in design.likelihood.components:
        functions |= _density_functions(component.density) if component.density.has_mode else {}
    return StanLikelihood(
        sentences=view["sentences"],
        notes=[] if by_row else ["A cell is a set of rows with the same predictors."],
        data=macros.data().strip(),
        groupings=[view["mixed_by"]] if view["mixed_by"] else [],
        statements=macros.statements().strip(),
        computes_parameters=form == "slices",
        functions=functions,
    )


def _density_functions(density: Density) -> dict[str, str]:
    """Its kernel and its peak, which is found by quadrature unless it brings its own."""
    template = environment().get_template("likelihoods/peak.stan.jinja")
    by_quadrature = template.render(
        density=density.name,
        label=density.label,
        parameters=["kappa", *density.shape],
        nodes=quadrature.NODES,
    )
    exact = {f"{density.name}_peak": by_quadrature.strip()} | density.stan_functions()
    return exact | _rounded_functions(density)


def _rounded_functions(density: Density) -> dict[str, str]:
    context = {
        "density": density.name,
        "label": density.label,
        "shape": list(density.shape),
        "places": recording.PLACES.tolist(),
        "shares": recording.SHARES.tolist(),
        "sharpest": recording.SHARPEST,
    }
    macros: Any = environment().get_template("likelihoods/sectors.stan.jinja").make_module(context)
    return {
        f"rounded_{density.name}_kernel": macros.kernel().strip(),
        f"rounded_{density.name}_peak": macros.peak().strip(),
    }


def _compact_form(design: Design) -> str:
    return "slices" if _gains_from_threads(design) else design.likelihood.form


def _gains_from_threads(design: Design) -> bool:
    """Whether the likelihood is most of the work, and no shortcut is likely to shrink it."""
    formulas = design.spec.formulas
    effects = sum(len(e.grouping) * len(e.coding) for e in design.effects)
    continuous = {
        name for name, size in design.distinct_numbers.items() if size > _LEAST_CONTINUOUS
    }
    if len(design.cells) < max(_LEAST_CELLS, _LEAST_CELLS_PER_EFFECT * effects):
        return False
    if design.likelihood.is_sum_over_cells:
        return len(continuous) > 1 and not can_weigh_cells(design)
    # A slice finds each normaliser afresh, which is a loss if a costly one could be shared.
    shares_a_peak = any(
        continuous.isdisjoint(used for name in c.spread for used, *_ in formulas[name].uses)
        for c in design.likelihood.components
        if not c.density.is_linear
    )
    has_lone_rows = not (design.clusters or design.spec.angle_columns)
    return bool(continuous and effects and has_lone_rows and not shares_a_peak)
