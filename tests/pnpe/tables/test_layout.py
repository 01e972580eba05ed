"""Which rows and columns of a CSV file or a sheet are the table."""

import pytest

from pnpe.tables.options import Expected
from tests.pnpe.tables.files import cells, read, read_stored, read_to_score, refusal, workbook

BODY = "A,1,2\nB,2,5\nC,4,1\n"


@pytest.mark.parametrize(
    "row", ["Total SE,1,1", "Mean Streets,2,", "Total,7,8", "Sum 41,,", "#1 Crush,,", "Mission: Impossible,,"]
)
def test_a_last_row_is_scored_whatever_it_is_called(row):
    for content in (f"name,x,z\n{BODY}{row}\n", f"{BODY}{row}\n"):
        assert read_to_score(content, "name", "x", "z").rows == 4
    sheet = workbook(line.split(",") for line in f"name,x,z\n{BODY}{row}".splitlines())
    assert read_to_score(sheet, "name", "x", "z").rows == 4


@pytest.mark.parametrize("row", ["A,unknown,unknown", "D,kg,m", "-,-,-", ",,?", "D,<5,<5"])
def test_a_first_row_is_scored_whatever_it_holds(row):
    assert read_to_score(f"name,x,z\n{row}\n{BODY}", "name", "x", "z").rows == 4


def test_a_sparse_first_row_without_a_header_is_scored():
    assert read_to_score(f"D,,\n{BODY}", "name", "x", "z").rows == 4


def test_what_is_no_row_is_not_scored():
    for content in (f"```csv\nname,x,z\n{BODY}```\n", f"Title\nname,x,z\n---,:-:,--:\n{BODY}\nSource: us\n"):
        table = read_to_score(content, "name", "x", "z")
        assert (table.rows, list(table.form.gaps)) == (3, [])
    assert read_to_score(f"name,x,z\n,kg,m\n{BODY}Sum,7,8", "x", "z", units_row=True, skip_footer=1).rows == 3


@pytest.mark.parametrize(
    ("content", "gaps"),
    [
        ("x,z\n1,2\n,\n-1,3\n", [1]),
        ("x,z\n1,2\n\n-1,3\n,\n\n", [1]),
        ("x,z\r\n,\r\n1,2\r\n \r\n\r\n-1,3", [0, 2, 3]),
        ('x,z,"a\nb"\n\n1,2,"c\nd"\n,,\n-1,3,e\n', [0, 2]),
        ("x z\n1 2\n\n-1 3\n", [1]),
        (",\n1,2\n-1,3\n", [0]),
        ("Title\n\nx,z\n1,2\nx,z\n-1,3\n", [1]),
        (workbook([[], ["x", "z"], [], [1, 2], [], [-1, 3]]), [0, 2]),
        (workbook([[], [1, 2], [-1, 3]]), [0]),
    ],
    ids=range(9),
)
def test_an_empty_row_keeps_its_place(content, gaps):
    table = read_to_score(content, "x", "z")
    assert (cells(table)[table.names[0]], list(table.form.gaps)) == (["1", "-1"], gaps)


@pytest.mark.parametrize(
    ("last", "trained", "evaluated"),
    [
        ("Total SE,1,1", 4, 4),
        ("Mean Streets,2,9", 4, 4),
        ("Total,1,1", 3, 4),
        ("Total,7,8", 3, 3),
        ("Total sales,7,8", 3, 3),
        ("Total,7,8\nMean,2.333,2.667", 3, 3),
    ],
)
def test_an_evaluation_loses_only_a_row_that_adds_up_the_others(last, trained, evaluated):
    content = f"name,x,z\n{BODY}{last}\n"
    table = read(content)
    stored = table.read_as.model_dump()
    assert (table.rows, read_stored(content, stored).rows) == (trained, trained)
    assert read_stored(content, stored, Expected(labelled=True)).rows == evaluated


def test_an_evaluation_takes_back_a_guess_but_not_a_choice():
    content = f"name,x,z\nD,unknown,unknown\n{BODY}"
    for options, rows in (({}, 4), ({"units_row": True}, 3)):
        table = read(content, **options)
        assert table.rows == 3
        assert read_stored(content, table.read_as.model_dump(), Expected(labelled=True)).rows == rows


@pytest.mark.parametrize("odd", [0, 1, 4, 14, 19])
@pytest.mark.parametrize("title", ["", "Messages,,,,\n"])
@pytest.mark.parametrize("row", ["ham,see you at {},,,", "ham,{},,,"])
def test_a_full_row_among_short_ones_is_not_the_header(odd, title, row):
    rows = [row.format(number) for number in range(20)]
    # Right below the first line, a word in a column of numbers does make a header.
    rows[odd] = "spam,win,now,or,never" if odd else "spam,5,now,or,never"
    table = read(title + "\n".join(["v1,v2,,,", *rows]))
    assert (table.names[:2], table.rows) == (["v1", "v2"], 20)


def test_details_are_no_header_though_the_last_column_is_mostly_empty():
    assert read("By,me,\ncity,n,note\nRome,8,\nOslo,6,\nBern,5,x\nRiga,2,\n").names == ["city", "n", "note"]


def test_a_long_row_among_short_ones_is_named():
    rows = [f"ham,{number}" for number in range(20)]
    rows[14] = "spam,win,now,or,never"
    assert "Line 16" in refusal("\n".join(["v1,v2,,,", *rows]))


@pytest.mark.parametrize(
    "above",
    ["".join(f"Setting {n},{n},,\n" for n in range(25)), "Year,2023,2023,2024\n"],
    ids=["long", "years"],
)
def test_a_header_is_still_found_below_details(above):
    table = read(above + "name,q1,q2,q3\n" + "a,1,2,3\nb,4,5,6\n" * 20)
    assert (table.names, table.rows) == (["name", "q1", "q2", "q3"], 40)


@pytest.mark.parametrize(
    ("content", "last_row"),
    [
        ('20.0   4   100.5\t"car mark 0"\n21.5   6   ?\t"car 1"\n', ["21.5", "6", "?", "car 1"]),
        ("A11 6 A34 A43 1\nA12 48 A32 A43 2\n", ["A12", "48", "A32", "A43", "2"]),
        ("colour size kind\nred big a\nblue small b\n", ["blue", "small", "b"]),
        ("1.5\t2.5\t1\n1.5\t\t3.5\t2\n4.5\t5.5\t1\n", ["4.5", "5.5", "1"]),
        ("1,5 2,5 a\n3,5 4,5 b\n", ["3,5", "4,5", "b"]),
        ("Survey\n" + "".join(f"A11 {n} 2\n" for n in range(8)), ["A11", "7", "2"]),
        ("# made on a rainy day\n1 2\n3 4\n", ["3", "4"]),
        ("'New York' 1 a\n'Los Angeles' 2 b\n", ["Los Angeles", "2", "b"]),
        # Not separated by white space
        ("city\tn\nNew York\t1\nLos Angeles\t2\n", ["Los Angeles", "2"]),
        ("New York\t1\nLos Angeles\t2\n", ["Los Angeles", "2"]),
        ("2024-01-01 12:00\t1\n2024-01-02 13:00\t2\n", ["2024-01-02 13:00", "2"]),
        ("1 234\t1\n5 678\t2\n", ["5 678", "2"]),
        ("My own title\na\tb\tc\n1\t2\t3\n4\t5\t6\n", ["4", "5", "6"]),
        ("a,01 23 45 67,3\nb,01 23 45 68,4\n", ["b", "01 23 45 68", "4"]),
        ("1, 2, 3\n4, 5, 6\n", ["4", "5", "6"]),
    ],
    ids=range(15),
)
def test_white_space_gives_the_columns_that_a_person_sees(content, last_row):
    table = read(content)
    assert [column[-1] for column in cells(table).values()] == last_row
    assert cells(read_stored(content, table.read_as.model_dump())) == cells(table)


@pytest.mark.parametrize(
    ("content", "first_name", "b"),
    [
        ('"a" "b"\n"1" 1.5 "x"\n"2" 2.5 "y z"\n', "index", ["x", "y z"]),
        ('"a" "b"\n"1" 1.5 "Ng, Al"\n"2" 2.5 "Li, \\"Bo\\" C"\n', "index", ["Ng, Al", 'Li, "Bo" C']),
        ('"a","b"\n"1",1.5,"x"\n"2",2.5,"y"\n', "index", ["x", "y"]),
        ('"a","b"\n"Fiat 128",1.5,4\n"Valiant",2.5,6\n', "column_1", ["4", "6"]),
        ("a b\n1 1.5 x\n2 2.5 y\n", "index", ["x", "y"]),
        ("a\tb\nTP53\t1.5\t7\nEGFR\t2.5\t8\n", "column_1", ["7", "8"]),
    ],
    ids=range(6),
)
def test_a_header_may_leave_out_the_row_names(content, first_name, b):
    table = read(content)
    for each in (table, read_stored(content, table.read_as.model_dump()), read_to_score(content, "a", "b")):
        assert (each.names, cells(each)["a"], cells(each)["b"]) == ([first_name, "a", "b"], ["1.5", "2.5"], b)


@pytest.mark.parametrize("content", ["name age\nJo Ng 30\nAl Li 40\n", '"a","b"\n"x",1,5\n"y",2,5\n'])
def test_a_split_cell_is_not_taken_for_row_names(content):
    assert "row names" in refusal(content)


def test_numpy_writes_its_header_as_a_comment():
    assert cells(read("# x y\n1.5 2\n2.5 3\n")) == {"x": ["1.5", "2.5"], "y": ["2", "3"]}


@pytest.mark.parametrize("header", ["", "home town\n"])
def test_a_single_column_is_not_split_at_its_spaces(header):
    table = read_to_score(header + "New York\nLos Angeles\nSan Jose\n", "home town", header=bool(header))
    assert list(cells(table).values()) == [["New York", "Los Angeles", "San Jose"]]


def test_a_file_stored_by_the_first_reader_keeps_its_cells():
    stored = {"format": "csv", "delimiter": " ", "quote": '"', "skip_rows": 0, "header": False}
    table = read_stored("1 2 3\ta\n4 5 6\tb\nTotal 5 7\n", stored | {"units_row": False, "skip_footer": 1})
    assert cells(table) == {"column_1": ["1", "4"], "column_2": ["2", "5"], "column_3": ["3\ta", "6\tb"]}


def test_a_very_wide_file_keeps_every_cell():
    rows = [[f"c{n}" for n in range(3000)], *([str(row * n) for n in range(3000)] for row in range(1, 4))]
    table = read("\n".join(map(",".join, rows)))
    assert cells(table) == {name: list(column) for name, *column in zip(*rows, strict=True)}
