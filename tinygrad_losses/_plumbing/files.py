"""Writing files whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path


def write_files(contents: Mapping[Path, bytes], moved: Mapping[Path, Path] | None = None) -> None:
    """Write these files, once some others are `moved`. After a failure, all is as it was."""

    def beside(path: Path, suffix: str) -> Path:
        return path.with_name(f".{path.name}.{os.getpid()}.{suffix}")

    moved = moved or {}
    replaced = {
        path: beside(path, "old") for path in contents if path.exists() and path not in moved
    }
    with ExitStack() as undo:
        for path in [*contents, *moved.values()]:
            if path.is_dir():
                raise IsADirectoryError(f"{path} is a folder; move it, or choose another name")
            for folder in (x for x in reversed(path.parents) if not x.exists()):
                folder.mkdir()
                undo.callback(folder.rmdir)
        for path, content in contents.items():
            undo.callback(beside(path, "draft").unlink, missing_ok=True)
            beside(path, "draft").write_bytes(content)
        drafts = {beside(path, "draft"): path for path in contents}
        for source, target in {**moved, **replaced, **drafts}.items():
            try:
                source.replace(target)
            except PermissionError:  # Windows moves no file that is open
                raise PermissionError(
                    f"{drafts.get(source, source)} cannot be replaced, so nothing was changed; "
                    "close it in any program that has it open"
                ) from None
            undo.callback(target.replace, source)
        undo.pop_all()
    for old in replaced.values():
        old.unlink()


def format_of(path: Path, known: tuple[str, ...]) -> str:
    """The format that a file's suffix asks for."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in known:
        suffixes = ", ".join(f".{name}" for name in known)
        raise ValueError(f"cannot tell the format of {path.name!r}; end it in one of {suffixes}")
    return suffix


def check_folder(folder: Path) -> None:
    """Refuse a folder that could not be written to, before any work is done for it."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise OSError(f"{existing} is not a folder that can be written to; choose another")
