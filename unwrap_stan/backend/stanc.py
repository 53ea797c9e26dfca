"""Runs Stan's own compiler, which checks a program, lists its variables and writes its C++."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from unwrap_stan.backend.cmdstan import CmdStan
from unwrap_stan.backend.installation import require_cmdstan
from unwrap_stan.backend.source import COMPILED_NAME, Source
from unwrap_stan.backend.storage import raise_if_disk_is_full
from unwrap_stan.errors import StanError, ToolchainError

_INVALID_PROGRAM = 1


@dataclass(frozen=True)
class Declarations:
    """The number of dimensions of each variable, by block and in the program's order."""

    data: dict[str, int]
    parameters: dict[str, int]
    transformed_parameters: dict[str, int]
    generated_quantities: dict[str, int]


def declarations(source: Source, *, progress: bool = True) -> Declarations:
    """Check a program, and list its variables. No C++ is compiled.

    Parameters
    ----------
    source
        The program.
    progress
        Whether to show the installation of CmdStan, should one be needed.

    Raises
    ------
    StanError
        If the program is invalid.

    Examples
    --------
    >>> declarations(Source("data { int N; array[N] vector[2] x; }")).data
    {'N': 0, 'x': 2}
    """
    cmdstan = require_cmdstan(progress=progress)
    info = json.loads(_stanc(cmdstan, source, source.resolved, ["--info"]))
    blocks = ("inputs", "parameters", "transformed parameters", "generated quantities")
    return Declarations(
        *({name: kind["dimensions"] for name, kind in info[block].items()} for block in blocks)
    )


def translate(source: Source, cmdstan: CmdStan, flags: list[str], output: Path) -> None:
    """Write the C++ for a program's code."""
    # The text as written goes first, so that an error quotes the user's own lines.
    _stanc(cmdstan, source, source.resolved, ["--info"])
    _stanc(cmdstan, source, source.code, [*flags, "--name=program_model", f"--o={output}"])


def _stanc(cmdstan: CmdStan, source: Source, text: str, flags: list[str]) -> str:
    command = [str(cmdstan.stanc), *flags, f"--filename-in-msg={COMPILED_NAME}", "-"]
    env = cmdstan.environment() | {"STANC_COLORS": "never"}
    try:
        result = subprocess.run(
            command, input=text, env=env, capture_output=True, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise ToolchainError(
            f'"{cmdstan.stanc}" cannot be run: {error.strerror}. Install that CmdStan again.'
        ) from None
    raise_if_disk_is_full(result.stderr)
    message = source.locate(result.stderr.strip())
    if result.returncode == _INVALID_PROGRAM:
        raise StanError(message)
    if result.returncode:
        raise ToolchainError(f'"{cmdstan.stanc}" failed:\n{message}')
    return result.stdout
