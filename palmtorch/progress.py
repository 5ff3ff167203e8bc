"""Progress bars on stderr, shown only inside `progress_bars` and only on a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

_bars: ContextVar[Progress | None] = ContextVar("progress bars", default=None)


@contextmanager
def progress_bars(shown: bool = True) -> Iterator[None]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    if not shown or not console.is_terminal or _bars.get():
        yield
        return
    with Progress(console=console, transient=True, redirect_stdout=False) as bars:
        token = _bars.set(bars)
        try:
            yield
        finally:
            _bars.reset(token)


def track(steps: Iterable[T], doing: str, total: int | None = None) -> Iterator[T]:
    """The same steps, advancing a bar if bars are shown."""
    if (bars := _bars.get()) is None:
        yield from steps
        return
    task = bars.add_task(doing)
    try:
        yield from bars.track(steps, total, task_id=task)
    finally:
        bars.remove_task(task)
