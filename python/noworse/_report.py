"""What results have in common: they print, draw themselves in a notebook, and write a report."""

import pathlib
from typing import TYPE_CHECKING, Any

from . import _core
from ._values import Path

if TYPE_CHECKING:
    from ._core import _Report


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
