"""Progress on standard error in a terminal, and as a widget in a notebook that has them."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def no_widget_warning() -> Iterator[None]:
    """For imports of tqdm.auto. Without ipywidgets its bar is plain text, which serves as well."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="IProgress not found")
        yield


def progress_bar(description: str, *, shown: bool, **settings: Any) -> Any:
    """A tqdm bar, to use in a ``with`` statement."""
    with no_widget_warning():
        from tqdm.auto import tqdm

    return tqdm(desc=description, disable=not shown, **settings)


@contextmanager
def stopwatch(description: str, *, shown: bool) -> Iterator[Any]:
    """Show the time spent on a step whose end cannot be foreseen."""
    finished = threading.Event()
    with progress_bar(description, shown=shown, bar_format="{desc} [{elapsed}{postfix}]") as bar:

        def tick() -> None:
            while not finished.wait(1):
                bar.refresh()

        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield bar
        finally:
            finished.set()
            ticker.join()
