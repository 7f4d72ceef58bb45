"""What results have in common: they print, draw themselves in a notebook, and write a report."""

import errno
import os
import pathlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _core
from ._values import Path
from .errors import MissingFileError, OptionError

if TYPE_CHECKING:
    from ._core import _Report


def check_outputs(others: Iterable[Any], **outputs: Any) -> None:
    """Refuses, before a job starts, files that it could not write or that would replace another."""
    taken = {os.path.realpath(path) for path in others if isinstance(path, str | os.PathLike)}
    for name, path in outputs.items():
        if path is None:
            continue
        if not isinstance(path, str | os.PathLike):
            raise OptionError(f"{name} must be a path, but is a {type(path).__name__}")
        real = os.path.realpath(path)
        if real in taken:
            raise OptionError(f"{name} must be a file of its own, but is {path}")
        if not os.path.isdir(os.path.dirname(real)):
            raise MissingFileError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
        taken.add(real)


class Reported:
    def _report(self) -> "_Report":
        raise NotImplementedError

    def report(self, path: Path) -> pathlib.Path:
        """Writes the report, which is one HTML file that needs no network."""
        _core.write(path, self._report()["html"])
        return pathlib.Path(path)

    def __str__(self) -> str:
        return self._report()["text"]

    def _repr_html_(self) -> str:
        return self._report()["embedded"]

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
