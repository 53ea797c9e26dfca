"""A program on the embedded engine."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unwrap_stan.engines.declarations import declarations
from unwrap_stan.engines.embedded.blame import with_place
from unwrap_stan.engines.embedded.process import Refusal, call
from unwrap_stan.engines.embedded.twins import with_twins
from unwrap_stan.engines.options import Settings
from unwrap_stan.engines.program import Program, Values
from unwrap_stan.engines.progress import ChainProgress
from unwrap_stan.engines.run import Columns, Run
from unwrap_stan.engines.source import COMPILED_NAME, Source
from unwrap_stan.engines.stan_json import to_json
from unwrap_stan.errors import StanError
from unwrap_stan.versions import version

# stanli's names for the options that it takes as they are.
_PASSED_ON = {
    "adapt_delta": "delta",
    "inv_metric": "inv_metric",
    "save_warmup": "save_warmup",
    "step_size": "step_size",
    "thin": "thin",
}
_READ_HERE = ("adapt_engaged", "max_treedepth", "metric", "parallel_chains", "refresh", "timeout")
_CHAINS_LINE = re.compile(r"Chain \[(\d+)\] (.*)")
_AFTER_PARAMETERS = re.compile(r"\b(?:transformed\s+parameters|model|generated\s+quantities)\s*\{")
_STANS_INDICES = str.maketrans("[,", "..", "]")

# stanli reports its own limits and the program's mistakes alike, as failures to compile.
_LIMIT = re.compile(r"stanli compile: (?!.*(out of bounds|incompatible|mismatch))")
_PREAMBLE = re.compile(r"\d+ of \d+ chains failed; first: chain \d+: |stanli [\w ]+: ")
_INTERNALS = re.compile(r" \| in: .*", re.DOTALL)
_TRIAL_SECONDS = 5


class EmbeddedProgram(Program):
    """Each chain has one thread, since stanli's sums depend on the number of threads."""

    engine = "embedded"
    options = frozenset({*_PASSED_ON, *_READ_HERE})

    @property
    def versions(self) -> dict[str, str]:
        return {"stanli": version("stanli")}

    def lacks(self, option: str, value: object) -> bool:
        return super().lacks(option, value) or (option == "step_size" and isinstance(value, list))

    def obstacle(self, data: Values) -> str | None:
        text = to_json(data)

        def limit_met_by(source: Source) -> str:
            try:
                call("check_speed", with_twins(source), text)
            except Refusal as refusal:
                return _wording(refusal) if _LIMIT.search(str(refusal)) else ""
            return ""

        limit = limit_met_by(self.source)
        return with_place(limit, self.source, limit_met_by) if limit else None

    def _log_density(self, data: Values, points: Sequence[Values]) -> tuple[np.ndarray, np.ndarray]:
        try:
            return call("log_density", *_inputs(self.source, to_json(data), points))
        except Refusal as refusal:
            cause = _wording(refusal)
            raise StanError(f"Stan failed while evaluating the log density:\n    {cause}") from None

    def _check(self) -> None:
        try:
            call("check", self.source.resolved)
        except Refusal as refusal:
            message = str(refusal).strip().replace("'string'", f"'{COMPILED_NAME}'")
            raise StanError(self.source.locate(message)) from None

    def _prepare(self) -> None:
        _ = self.declarations

    def _sample(
        self,
        data: Values,
        inits: Sequence[Values],
        settings: Settings,
        keep: Callable[[str], bool],
        progress: ChainProgress,
    ) -> Run:
        def on_line(line: str) -> None:
            if report := _CHAINS_LINE.match(line):
                progress.hear(int(report[1]) - 1, report[2])

        text, timeout = to_json(data), settings.options.get("timeout", math.inf)
        kept = set(filter(keep, self.declarations.outputs))
        try:
            request = _sample_request(self.source, text, inits, settings, kept)
            names, table = call(*request, on_line=on_line, timeout=timeout)
        except Refusal as refusal:
            cause = self._placed(refusal, text, inits, settings)
            raise StanError(f"Stan failed while sampling:\n    {cause}") from None
        columns = Columns([name.translate(_STANS_INDICES) for name in names], keep)
        return columns.run(table[..., columns.wanted], settings)

    def _placed(
        self, refusal: Refusal, data: str, inits: Sequence[Values], settings: Settings
    ) -> str:
        """What went wrong, with its line if a few iterations show it again."""
        brief = replace(settings, warmup=20, draws=20, options={"max_treedepth": 2})

        def failure_of(source: Source) -> str:
            try:
                call(*_sample_request(source, data, inits, brief, set()), timeout=_TRIAL_SECONDS)
            except (Refusal, TimeoutError) as failure:
                return _wording(failure)
            return ""

        cause = with_place(_wording(refusal), self.source, failure_of)
        if _LIMIT.search(str(refusal)):
            return f'{cause}\nThe embedded engine lacks this. Give engine="cmdstan".'
        return cause


def _wording(error: Exception) -> str:
    return _INTERNALS.sub("", _PREAMBLE.sub("", str(error)))


def _inputs(source: Source, data: str, points: Sequence[Values]) -> tuple[Any, ...]:
    """The code, the data, the names of the parameters, and the points with nothing else."""
    names = list(declarations(source).parameters)
    arrays = [
        {name: np.asarray(point[name]) for name in names if name in point} for point in points
    ]
    return with_twins(source), data, names, arrays


def _sample_request(
    source: Source, data: str, inits: Sequence[Values], settings: Settings, kept: set[str]
) -> tuple[Any, ...]:
    given = settings.options
    options = {theirs: given[ours] for ours, theirs in _PASSED_ON.items() if ours in given} | {
        "seed": settings.seed,
        "chains": settings.chains,
        "warmup": settings.warmup,
        "samples": settings.draws,
        "adapt_engaged": settings.adapts,
        "max_depth": settings.max_treedepth,
        "metric": settings.metric,
        "parallel_chains": settings.parallel_chains,
        "refresh": settings.refresh,
    }
    head = _AFTER_PARAMETERS.split(source.code)[0]
    return "sample", *_inputs(source, data, inits), head, kept, options
