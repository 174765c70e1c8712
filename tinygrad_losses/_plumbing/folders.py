"""Writing a command's folder without losing what is in it."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from .files import write_files
from .text import listed

KEPT = "earlier-{}"


def write_folder(
    folder: Path,
    contents: Mapping[Path, bytes],
    outdates: Iterable[str] = (),
    replaceable: Container[Path] = (),
) -> list[str]:
    """Write all the files or none, and return a note on what had to be moved out of the way.

    That is each file whose content would be lost, unless it is `replaceable`, and each that is
    not written again though it matches a pattern that the new files `outdates`.
    """
    in_the_way = [
        path for path, content in contents.items()
        if path.is_file() and path not in replaceable and path.read_bytes() != content
    ]  # fmt: skip
    in_the_way += (path for glob in outdates for path in folder.glob(glob) if path not in contents)
    kept = next(path for n in itertools.count(1) if not (path := folder / KEPT.format(n)).exists())
    names = sorted((path.relative_to(folder) for path in in_the_way), key=lambda x: (x.suffix, x))
    write_files(contents, moved={folder / name: kept / name for name in names})
    if not names:
        return []
    which = listed(map(str, names), most=3)
    return [f"Moved {which} into {kept}, so as not to lose earlier work or changes made by hand."]
