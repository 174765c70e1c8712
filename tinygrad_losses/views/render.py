"""DOT text to a picture, by the `dot` program or else by the Graphviz inside pygraphviz."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import graphviz

PNG_DPI = 144


class NoGraphvizError(RuntimeError):
    """There is no Graphviz that works."""


def render(source: str, format: str) -> bytes:
    """The picture as the bytes of an SVG, PNG or PDF file."""
    if format == "png":  # sharp on a slide
        source = source.replace("{", f"{{ dpi={PNG_DPI};", 1)
    if shutil.which("dot"):
        try:
            return bytes(graphviz.pipe("dot", format, source.encode(), quiet=True))
        except graphviz.CalledProcessError as error:
            complaint = " ".join(error.stderr.decode(errors="replace").split())[:200]
            raise NoGraphvizError(
                f"the dot on your PATH failed ({complaint}); repair or remove it"
            ) from error
    try:
        import pygraphviz
    except ImportError as error:
        raise NoGraphvizError(
            "drawing needs Graphviz: install it (apt install graphviz, brew install graphviz or "
            "winget install graphviz), or save the drawing as .dot"
        ) from error
    with _native_warnings_hidden():
        # From text, since a graph built through pygraphviz would merge parallel edges.
        return bytes(pygraphviz.AGraph(string=source).draw(format=format, prog="dot"))


@contextmanager
def _native_warnings_hidden() -> Iterator[None]:
    """The bundled fontconfig writes its opinion of the system's settings straight to stderr."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
