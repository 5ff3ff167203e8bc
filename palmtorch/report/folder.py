"""The folder that a report goes into. Nothing in it that is not ours is ever replaced."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from palmtorch.errors import InputError
from palmtorch.notes import listed

PAGE = "report.html"

_OUR_NAMES = (PAGE, "results.json", "tables.md", "plots", "tables", "scores")
_RECORD = ".palmtorch-report.json"
_DRAFT = ".palmtorch-draft-"


class ReportFolder:
    """Creating one checks that it can be written, so do that before any long computation."""

    def __init__(
        self, path: str | PathLike[str], overwrite: bool = False, inputs: Iterable[Path] = ()
    ) -> None:
        """`inputs` are files that the new report is made from, which must outlive the old one."""
        self.path, self._overwrite = Path(path), overwrite
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            TemporaryDirectory(prefix=_DRAFT, dir=self.path).cleanup()
        except OSError as error:
            cause = "it is a file" if self.path.is_file() else error.strerror
            raise InputError(f"{path}: a report cannot be written there ({cause})") from None
        earlier = {(self.path / name).resolve() for name in self._earlier_files()}
        if lost := [file for file in inputs if file.resolve() in earlier]:
            raise InputError(
                f"{path}: replacing its report would delete {listed(lost, 3)}. Choose another "
                "folder."
            )

    def _earlier_files(self) -> list[str]:
        """The files of an earlier report, once it is sure that they may go."""
        found = self._in_the_way(self.path)
        try:
            recorded = dict(json.loads((self.path / _RECORD).read_bytes())["sizes"])
        except (OSError, ValueError, KeyError, TypeError):
            recorded = {}
        if others := [name for name, size in found.items() if recorded.get(name) != size]:
            raise InputError(
                f"{self.path}: it holds {listed(others, 3)}, changed or not written by palmtorch. "
                "Move that away, or choose another folder."
            )
        if found and not self._overwrite:
            raise InputError(
                f"{self.path}: it holds a report already. Add --overwrite to replace that, or "
                "choose another folder."
            )
        return list(found)

    @staticmethod
    def _in_the_way(folder: Path) -> dict[str, int]:
        """The size of each file that has, or lies under, one of the names that a report uses."""
        entries = []
        for path in (folder / name for name in _OUR_NAMES):
            if path.is_dir() and not path.is_symlink() and not path.suffix:
                entries += sorted(path.glob("[!.]*"))
            elif path.exists() or path.is_symlink():
                entries.append(path)
        return {path.relative_to(folder).as_posix(): path.lstat().st_size for path in entries}

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder to write in. Only if that succeeds do its files replace the report."""
        draft = Path(mkdtemp(prefix=_DRAFT, dir=self.path))
        try:
            yield draft
            for name in self._earlier_files():
                (self.path / name).unlink()
            sizes = self._in_the_way(draft)
            (draft / _RECORD).write_text(json.dumps({"format": 1, "sizes": sizes}))
            for name in (_RECORD, *sizes):
                (self.path / name).parent.mkdir(exist_ok=True)
                (draft / name).replace(self.path / name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def check_outside(folder: Path, data: Path) -> None:
    """A report among a database's images would be taken for some of them the next time."""
    if data.is_dir() and folder.resolve().is_relative_to(data.resolve()):
        raise InputError(
            f"{folder}: it is inside {data}, where its plots would be taken for palms. Choose a "
            "folder outside the database."
        )
