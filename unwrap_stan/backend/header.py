"""The precompiled header, which spares later compiles from parsing Stan's library.

It is built beside the first program's compile, not before it, so that nobody waits for it twice.
It only saves time: a compile goes ahead without it.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from unwrap_stan.backend import storage
from unwrap_stan.backend.processes import Job

_TEXT = "stan.hpp"
_COMPILED = "stan.hpp.gch"  # GCC looks for this beside a header that -include names.


@dataclass(frozen=True)
class HeaderBuild:
    """A header that this process has undertaken to build."""

    job: Job
    folder: Path
    entry: Path

    def publish(self) -> None:
        """Offer it to later compiles, once its job has succeeded."""
        with suppress(OSError):
            storage.publish(self.folder, self.entry)


def header_entry(identity: str) -> Path:
    """Where the header for one toolchain is kept."""
    return storage.toolchain_folder() / f"header-{identity}"


def header_flags(entry: Path) -> list[str]:
    """The flags that make a compile use the header, if it is built."""
    return ["-include", str(entry / _TEXT)] if (entry / _COMPILED).exists() else []


@contextmanager
def claim_header(entry: Path, compile_command: list[str]) -> Iterator[HeaderBuild | None]:
    """Undertake the build, unless it is done, under way elsewhere, or has nowhere to go."""
    build = None
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(storage.locked(entry, wait=False))
            if not header_flags(entry):
                folder = stack.enter_context(storage.workshop(entry))
                (folder / _TEXT).write_text("#include <stan/model/model_header.hpp>\n")
                files = [str(folder / _TEXT), "-o", str(folder / _COMPILED)]
                job = Job([*compile_command, "-x", "c++-header", *files], optional=True)
                build = HeaderBuild(job, folder, entry)
        if build is None:
            stack.close()
        yield build
