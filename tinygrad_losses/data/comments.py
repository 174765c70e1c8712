"""Lines that start with #. They are comments, though one of them may be the header."""

from __future__ import annotations

import re

# A quoted cell may have a line of its own that starts with #, so such cells are passed over whole.
# #N/A is how a spreadsheet writes a gap.
_QUOTED_OR_COMMENT = re.compile(r'(?<![^\s;|,])"[^"]*(?:""[^"]*)*"|^[ \t]*(#(?!N/A).*)', re.M)
_START = re.compile(r"^[ \t]*#", re.M)


def without_comments(text: str) -> tuple[str, dict[int, str]]:
    """The text with each comment emptied, and the comments by their line numbers."""
    if "#" not in text or not _START.search(text := re.sub("\r\n?", "\n", text)):
        return text, {}
    comments, line, counted = {}, 1, 0

    def emptied(match: re.Match[str]) -> str:
        nonlocal line, counted
        if match[1] is None:
            return match[0]
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        comments[line] = match[1]
        return ""

    rest = _QUOTED_OR_COMMENT.sub(emptied, text)
    # In a table of colours or hashtags, the first cell of most rows starts with #.
    tags = sum(bool(re.match(r"#[^\s#]", comment)) for comment in comments.values())
    others = re.findall(r"^[ \t]*(\S)", rest, re.M)
    are_numbers = sum(start in "0123456789-." for start in others) > 1  # so # switches rows off
    is_data = tags > max(1, len(others)) and not are_numbers and _are_rows([*comments.values()])
    return (text, {}) if is_data else (rest, comments)


def _are_rows(lines: list[str]) -> bool:
    """Whether some separator cuts nearly all of them into as many cells, as it would not prose."""
    counts = ([line.count(separator) for line in lines] for separator in "\t;|, ")
    return any(each[-1] and each.count(each[-1]) > 0.8 * len(lines) for each in counts)


def as_headers(comment: str) -> list[str]:
    """The ways to read a comment as a header: NumPy's savetxt puts "# " before the first name."""
    # "# of legs" is a name, though.
    is_a_mark = re.match(r"#+ +(?!of\b)[^\s;|,]", comment)
    return [comment.lstrip("# "), comment] if is_a_mark else [comment]
