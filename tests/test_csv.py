import numpy as np
import pytest

import tinygrad_losses as tl

IRIS = tl.data.load_iris()
HEADER = [*IRIS.feature_names, "species"]
ROWS = [
    [*(f"{x:.1f}" for x in row), IRIS.class_names[label]]
    for row, label in zip(IRIS.features, IRIS.labels, strict=True)
]


def text(rows=ROWS, header=HEADER, separator=",", end="\n", cell=str):
    return "".join(separator.join(map(cell, row)) + end for row in [header, *rows] if row)


def numbered(first, heading):
    return text([[i, *row] for i, row in enumerate(ROWS, first)], [heading, *HEADER])


def changed(row, column, cell):
    rows = [row.copy() for row in ROWS]
    rows[row][column] = cell
    return text(rows)


@pytest.fixture
def read(tmp_path):
    def read(content, saved_as="utf-8", **options):
        (tmp_path / "table.csv").write_bytes(content.encode(saved_as))
        return tl.data.load_csv(tmp_path / "table.csv", **options)

    return read


SAME_TABLE = {
    "no header": text(header=[]),
    "semicolons": text(separator=";"),
    "tabs": text(separator="\t"),
    "decimal commas": text(separator=";").replace(".", ","),
    "decimal commas, no header": text(header=[], separator=";").replace(".", ","),
    "quoted decimal commas": text(cell=lambda cell: f'"{cell}"').replace(".", ","),
    "a BOM and CRLF": "\ufeff" + text(end="\r\n"),
    "empty rows": "\n,,,,\n" + text(end="\n\n") + ",,,,\n",
    "title rows": "Iris, as measured\nin 1935\n\n" + text(),
    "a padded title": "Iris,,,,\n" + text(),
    "a title and no header": "Iris\n" + text(header=[]),
    "stray spaces": text(cell=lambda cell: f" {cell}  "),
    "a separator at each end of line": text(end=",\n"),
    "letter case": changed(7, -1, "SETOSA"),
    "full-width letters": changed(7, -1, "ｓｅｔｏｓａ"),
    "Kaggle's Id": numbered(1, "Id"),
    "pandas' index": numbered(0, ""),
    "R's row names": numbered(1, '""'),
    "a text column": text([[f"plant {i}", *row] for i, row in enumerate(ROWS)], ["tag", *HEADER]),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(read, name):
    data = read(SAME_TABLE[name])
    assert (data.features == IRIS.features).all() and (data.labels == IRIS.labels).all()
    assert data.class_names == IRIS.class_names


@pytest.mark.parametrize("missing", ["", "NA", "?"])
@pytest.mark.parametrize("column", [1, -1])
def test_incomplete_rows_are_left_out_and_counted(read, missing, column):
    data = read(changed(3, column, missing))
    assert (data.features == np.delete(IRIS.features, 3, axis=0)).all()
    assert "Left out: 1 incomplete row (first on line 5)" in str(data)


def test_columns_are_chosen_by_name_or_position(read):
    content = text([row[::-1] for row in ROWS], HEADER[::-1])
    for options in [{"label": "Species", "drop": ["petal width"]}, {"label": 0, "drop": ["1"]}]:
        data = read(content, **options)
        assert (data.features == IRIS.features[:, 2::-1]).all()
        assert data.left_out == ("petal width (dropped)",)


def test_an_encoding_can_be_named(read):
    content = text().replace("setosa", "sétosa")
    assert "sétosa" in read(content, "cp1252", encoding="cp1252").class_names
    for saved_as in ("cp1252", "utf-16"):
        with pytest.raises(ValueError, match="--encoding"):
            read(content, saved_as)


def test_a_constant_feature_is_harmless(read):
    train, _, test = read(text([[0.1, *row] for row in ROWS], ["same", *HEADER])).split(0)
    assert not train.features[:, 0].any() and np.isfinite(test.features).all()


REFUSED = {
    "a stray word": (changed(9, 1, "wide"), {}, "line 11, column 'sepal width': 'wide'"),
    "a stray word in the first row": (changed(0, 1, "wide"), {}, "line 2, column 'sepal width'"),
    "one class": (text(ROWS[:50]), {}, "only one class"),
    "a measurement": (text(), {"label": "petal length"}, "looks like a measurement"),
    "an unknown column": (text(), {"drop": ["colour"]}, "no column 'colour'"),
    "an extra cell": (changed(9, 1, "3,1"), {}, "line 11 has 6 cells"),
    "nothing": ("", {}, "no table"),
    "only a header": (text([]), {}, "no rows of data"),
    "too large": ("1,a\n" * 5_000_001, {}, "limit of 20 MB"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_table_gets_one_line_with_the_cause(read, name):
    content, options, cause = REFUSED[name]
    with pytest.raises(ValueError, match=cause) as refusal:
        read(content, **options)
    assert "\n" not in str(refusal.value)
