"""Correcting how a file was read."""

import io
import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.app.console.steps import (
    TARGET,
    button,
    choose,
    field,
    menu,
    open_dataset,
    read_again,
    refusal,
    request_sent,
    tick,
    ticked,
    train,
    unfold,
)
from tests.app.samples import as_xlsx
from tests.app.server import ok

READING = "How the file was read"


def shops(rows=40):
    row = np.arange(rows)
    return pd.DataFrame({"zone": row % 3 + 1, "size": row / 10, "age": row % 7, "kind": row // 20})


def types(dataset):
    return {column["name"]: column["type"] for column in dataset["columns"]}


def test_a_correction_reads_the_stored_file_adds_its_marks_and_deletes_nothing(page, server):
    page.refusals.append(422)
    frame = shops().astype(object).assign(town=["?", "é", "o", "o"] * 10)[["town", *shops()]]
    frame.loc[[7, 8], "size"] = [-999, "NA"]
    page.goto("/")
    choose(page, frame.to_csv(index=False).encode("cp1252"))
    refusal(page, "set “Encoding”")
    expect(menu(page, "Encoding")).to_be_focused()
    page.keyboard.type("cp1252\n")
    expect(button(page, "Train")).to_be_visible()
    first = page.url.rpartition("/")[2]

    page.reload()  # the tab no longer has the file
    unfold(page, READING)
    field(page, "Marks for a missing value").fill("-999")
    corrected = read_again(page, server)
    assert [column["missing"] for column in corrected["columns"]] == [10, 0, 2, 0, 0]
    assert sorted(corrected["read_as"]["missing"]) == ["-999", "?", "NA"]

    unfold(page, READING)
    tick(page, "?").uncheck()
    field(page, "Type of zone").select_option("Category")
    model = train(page, server)
    assert model["columns"]["zone"] == "categorical"
    last = ok(server.get(f"/datasets/{model['request']['dataset_id']}"))
    assert [column["missing"] for column in last["columns"]] == [0, 0, 2, 0, 0]
    assert ok(server.get(f"/datasets/{first}"))["sha256"] == last["sha256"]
    assert not [call for call in page.calls if call.startswith("DELETE")]


def test_a_new_type_leaves_a_word_alone_that_is_a_mark_elsewhere(page, server):
    frame = shops().astype(object).assign(region=["NA", "EU", "APAC", "EU"] * 10, pet=["NA", "cat"] * 20)
    frame.loc[3, "size"] = "NA"
    dataset = server.dataset(frame.to_csv(index=False))
    open_dataset(page, dataset)
    field(page, "Type of zone").select_option("Category")
    for each in (dataset, read_again(page, server)):
        assert [column["missing"] for column in each["columns"]] == [0, 1, 0, 0, 0, 20]


def test_choices_follow_the_columns_to_their_new_names(page, server):
    page.refusals.append(422)
    open_dataset(page, server.dataset(shops().to_csv(index=False, header=False)))
    page.get_by_label(TARGET).select_option("column_2")
    field(page, "Type of column_1").select_option("Category")
    tick(page, "column_3").uncheck()
    unfold(page, READING)
    field(page, "Column names").fill('zone, "size, m²", age, kind')
    sent = request_sent(page)
    assert (sent["target"], sent["ignore"]) == ("size, m²", ["age"])
    assert types(ok(server.get(f"/datasets/{sent['dataset_id']}")))["zone"] == "categorical"
    assert page.url.endswith(sent["dataset_id"])  # so another try does not read it again

    unfold(page, READING)
    field(page, "Column names").fill("")
    read_again(page, server)
    expect(page.get_by_label(TARGET)).to_have_value("column_2")
    expect(field(page, "Type of column_1")).to_have_value("categorical")
    assert ticked(page) == ["column_1", "column_4"]


def test_another_sheet_is_laid_out_anew_and_shown_before_training(page, server):
    page.refusals.append(422)
    other = shops(30).drop(columns=["zone", "kind"]).assign(rent=1.5 * np.arange(30))
    other.insert(2, "town", ["?", "a", "b"] * 10)
    open_dataset(page, server.dataset(as_xlsx(shops(), other), sheet="1", skip_footer="5", missing="-999"))
    field(page, "Type of zone").select_option("Category")
    field(page, "Type of age").select_option("Category")
    tick(page, "size").uncheck()
    unfold(page, READING)
    field(page, "Sheet").fill("Sheet2")
    expect(field(page, "Rows to skip at the end")).to_have_value("")
    button(page, "Train").click()
    refusal(page, "other columns")
    expect(page.get_by_text("30 rows and 4 columns")).to_be_visible()
    expect(page.get_by_role("row", name="town").first).to_contain_text("10 missing")
    assert "POST /train" not in page.calls
    sent = request_sent(page)
    assert (sent["target"], sent["ignore"]) == ("rent", ["size"])
    assert types(ok(server.get(f"/datasets/{sent['dataset_id']}")))["age"] == "categorical"


def test_a_file_that_is_no_table_gets_no_advice_on_reading_it(page):
    page.refusals.append(422)
    arrays = io.BytesIO()
    np.savez(arrays, x=np.eye(3))
    files = {"PDF": b"%PDF-1.7\n\xe2\xe3", "picture": b"\x89PNG\r\n\x1a\n\0\0", "NumPy": arrays.getvalue()}
    page.goto("/")
    for kind, content in files.items():
        choose(page, content)
        refusal(page, kind, "not a table")
        expect(page.get_by_text("Say how to read this file")).to_be_hidden()

    choose(page, "x,y\n1,2\n3,4\n".encode("utf-16"))
    refusal(page, "“Encoding”")
    expect(menu(page, "Format")).to_be_visible()


def test_lists_of_several_lengths_can_be_read_as_text(page):
    page.refusals.append(422)
    page.goto("/")
    choose(page, shops(4).assign(sizes=["[0.5, 1]"] * 3 + ["[0.5]"]).to_csv(index=False))
    refusal(page, "one length")
    expect(field(page, "Columns whose type is text")).to_be_focused()
    page.keyboard.type("sizes\n")
    expect(page.get_by_role("row", name=re.compile("^sizes")).get_by_role("combobox")).to_have_value("text")
