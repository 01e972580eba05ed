import pytest

from tests.pnpe.tables.files import cells, described, read, read_stored, refusal, trained

HEAD = "@relation r\n@attribute x numeric\n@attribute s string\n@attribute y {no,yes}\n@data\n"


@pytest.mark.parametrize(
    ("row", "values"),
    [
        ("1,a,yes,", ["1", "a", "yes"]),
        ("1 a\tyes", ["1", "a", "yes"]),
        (" 1 , a ,yes % it's a comment, {3}", ["1", "a", "yes"]),
        ("1,a,yes%comment", ["1", "a", "yes"]),
        ("1,a,yes,{1}", ["1", "a", "yes"]),
        ("1,50%,yes", ["1", "50%", "yes"]),
        (r"""1e3,'it\'s, {a} \%\t"b"',"yes" """, ["1000", 'it\'s, {a} %\t"b"', "yes"]),
        ("?,?,?", ["", "", ""]),
        (", 'a b',", ["", "a b", ""]),
        ("{1 'a b'}", ["0", "a b", "no"]),
        ("{0 ?,2 yes,}", ["", "", "yes"]),
        ("{}", ["0", "", "no"]),
    ],
)
@pytest.mark.parametrize("first", ["2,b,no", "{0 2, 1 b}"])
def test_a_row_is_read_as_weka_reads_it(first, row, values):
    table = read(f"{HEAD}{first}\n\n% note\n{row}\n")
    assert list(zip(*cells(table).values(), strict=True)) == [("2", "b", "no"), tuple(values)]


def test_declarations_may_be_written_in_any_of_wekas_ways():
    table = read(
        "@RELATION 'a b' % note\n@Attribute\t'x 1'\tINTEGER [0,9]\n@attribute w real {0.5}\n"
        "@attribute y{\n 'a, b', c,\n d} % note\n@DATA % note\n{0 1.5}\n"
    )
    assert cells(table) == {"x 1": ["1.5"], "w": ["0"], "y": ["a, b"]}


@pytest.mark.parametrize("rows", ["1,a,no,{2}\n2,b,yes\n3,c,no {0.5}", "{0 1}, {2}\n{0 2}\n{0 3} {.5}"])
def test_the_rows_weights_are_a_column(rows):
    table = read(HEAD + rows)
    assert table.names == ["x", "s", "instance_weight", "y"]
    assert cells(table)["instance_weight"] == ["2", "1", "0.5"]


def test_the_rows_weights_count_in_training_unless_they_are_ignored():
    head = "@relation r\n@attribute x numeric\n@attribute y {no,yes}\n@data\n"
    content = head + "".join(f"{x},no\n{x},no\n{x},yes,{{9}}\n" for x in range(8))
    fields = {"validation": 0, "params": {"C": 1}}
    weighted, plain = trained(content, **fields), trained(content, ignore=["instance_weight"], **fields)
    assert weighted.features == plain.features == ["x"]
    assert (weighted.predict([[3]])[0], plain.predict([[3]])[0]) == ("yes", "no")


@pytest.mark.parametrize(
    ("pattern", "cell", "moment"),
    [
        ('"yy-MM-dd"', "21-03-04", "2021-03-04T00:00:00"),
        ("yy-MM-dd", "55-03-04", "1955-03-04T00:00:00"),
        ("yy-MM-dd", "1921-03-04", "1921-03-04T00:00:00"),
        ("yyyy-dd-MM", "2021-03-04", "2021-04-03T00:00:00"),
        ("MM.dd.yyyy", "03.04.2021", "2021-03-04T00:00:00"),
        ("yyyy", "2021", "2021-01-01T00:00:00"),
        ("yyyy.DDD", "2021.063", "2021-03-04T00:00:00"),
        ("yyMMddHHmm", "2103041530", "2021-03-04T15:30:00"),
        ("\"EEEE, d MMMM yy 'at' h a\"", "'Thursday, 4 March 21 at 3 PM'", "2021-03-04T15:00:00"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"", "2021-03-04T15:30:00.000-0700", "2021-03-04T22:30:00"),
        ("'EEE MMM dd HH:mm:ss zzz yyyy'", "'Thu Mar 04 15:30:00 PST 2021'", "2021-03-04T23:30:00"),
        ("HH:mm", "15:30", "1970-01-01T15:30:00"),
        ("", "2021-03-04T15:30:00", "2021-03-04T15:30:00"),
        ("", "2021-03-04", "2021-03-04T00:00:00"),
    ],
)
def test_a_date_is_read_by_its_declared_pattern(pattern, cell, moment):
    [column] = described(f"@relation r\n@attribute a date {pattern}\n@data\n{cell}\n?\n")["columns"]
    assert (column["type"], column["max"][:19], column["missing"]) == ("datetime", moment, 1)


@pytest.mark.parametrize(
    "row", ["1,a", "1,a,no,no", "x,a,no", "1,'a,no", "1,a,no,{x}", "1,a,no,{-1}", "{3 1}", "{0}", "{0 1", ","]
)
def test_a_bad_row_is_named(row):
    assert "Line 7 is not valid ARFF" in refusal(f"{HEAD}1,a,no\n{row}\n", "unreadable_file")


def test_what_cannot_be_a_column_is_named():
    assert "'relational'" in refusal("@relation r\n@attribute bag relational\n@end bag\n@data\n'1'\n")
    assert "'yy-MM-dd'" in refusal("@relation r\n@attribute a date yy-MM-dd\n@data\n12-13-04\n")
    assert "@data" in refusal("@relation r\n@attribute a numeric\n1\n")


def test_a_file_stored_by_the_first_reader_keeps_its_cells():
    content = "@relation r\n@attribute a date yy-MM-dd\n@attribute s string\n@data\n21-03-04,a%b\n"
    assert cells(read_stored(content, {"format": "arff"})) == {"a": ["21-03-04"], "s": ["a%b"]}
