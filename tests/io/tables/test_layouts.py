"""Layouts of published tables and platforms' files give what the clean table gives."""

import numpy as np
import openpyxl
import polars as pl
import pyreadstat
import pytest

import lect
from lect import LectError, read_table, write_table
from lect.io.tables import delimited

RANDOM = np.random.default_rng(0)
TOWNS = [(f"Town {chr(65 + at)}", *RANDOM.integers(10, 900, 2).tolist()) for at in range(26)]
BODY = "".join(f"{town},{men},{women}\n" for town, men, women in TOWNS)
SUMS = ",".join(str(sum(row[at] for row in TOWNS)) for at in (1, 2))
CODES = "item,ann,bo\n" + "".join(f"{at},yes,{'no' if at % 3 else 'yes'}\n" for at in range(30))


@pytest.mark.parametrize("block", [1 << 20, 150])
@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("", f",{SUMS}\n"),
        ("", f"Utopia,{SUMS}\n"),
        (f"Total,{SUMS}\n", ""),
        ("", "_____\nAs of May\n"),
    ],
)
def test_a_sum_is_no_observation_whatever_it_is_called(write, monkeypatch, above, below, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", block)
    path = write(f"town,men,women\n{above}{BODY}{below}")
    table = read_table(path)
    assert table.frame["town"].to_list() == [row[0] for row in TOWNS]
    write_table(table.frame, path.with_name("out.csv"), table)
    assert path.with_name("out.csv").read_text().count("\n") == path.read_text().count("\n")


def test_a_large_last_row_and_a_first_row_called_all_are_observations(write):
    assert len(read_table(write(f"town,men,women\nAll,5,7\n{BODY}Capital,90000,95000\n"))) == 28


@pytest.mark.parametrize(
    "tally", ["Total yes,30,10", "\n% yes,100%,33%", "Yes answers,30,10", ",30,10"]
)
def test_a_count_below_codes_is_no_item(write, tally):
    assert len(read_table(write(f"{CODES}{tally}\n"))) == 30


def test_two_header_rows_are_joined_where_one_would_lose_names(write):
    table = read_table(write(f"town,People,\n,men,women\n{BODY}"), ["town", "men"])
    assert table.frame.columns == ["town", "People - men", "People - women"] and len(table) == 26
    assert table.find("women") == "People - women"
    twice = read_table(write(f",2020,2021\ntown,n,n\n{BODY}"))
    assert twice.frame.columns == ["town", "2020 - n", "2021 - n"]


@pytest.mark.parametrize(
    "start", [",men,women\nHome,few,some\n", "town,men,women,\nHome,few,7,check\n"]
)
def test_a_first_row_with_words_is_no_second_header(write, start):
    body = BODY.replace("\n", ",\n") if "check" in start else BODY
    assert len(read_table(write(start + body))) == 27


def test_the_titles_of_stacked_tables_are_no_observations(write):
    part = f"town,men,women\n{BODY}"
    assert len(read_table(write(f"In May,,\n{part},,\nIn June,,\n{part}"))) == 52


def test_comments_with_commas_above_a_tab_table(write):
    text = "# By A, B, and C\n# Thesis, 1999\n\ngroup\tscore\n" + "a\t1\nb\t2\n" * 9
    assert read_table(write(text)).frame.shape == (18, 2)


def test_figures_aligned_with_spaces(write):
    text = "".join(f" {men:6.1f} {women:5}   x{men % 2}\n" for _, men, women in TOWNS)
    assert read_table(write(text, "towns.data")).frame.row(0)[1] == str(TOWNS[0][2])


def test_a_sparse_column_of_a_file_without_a_header_is_filled(write):
    rows = [f"{at % 7}.5,{at / 2 if at % 6 == 0 else ''},{at}.5\n" for at in range(90)]
    assert lect.NeighborsImputer().impute(write("".join(rows))).filled_cells == 75


def test_unticked_boxes_and_unused_other_fields_stay_blank():
    rows = {
        "age": [None, *range(20, 59)],
        "rank": range(40),
        "Pie - Apple": ["Apple", None] * 20,
        "Q3_2": [1, None, None, None] * 10,
        "Pie - Other (please specify)": ["Plum", "Fig", *[None] * 38],
    }
    assert lect.NeighborsImputer().impute(rows).filled_cells == 1


def test_a_formula_without_its_result_is_never_filled_or_read_as_blank(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ("a", "b", "sum"),
        *((n, n % 5, f"=A{n}+B{n}" if n < 4 else n) for n in range(2, 30)),
    ]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    assert lect.NeighborsImputer().impute(tmp_path / "book.xlsx").filled_cells == 0
    with pytest.raises(LectError, match=r"'sum'.*never calculated"):
        read_table(tmp_path / "book.xlsx", ["sum"])


def test_mturk_codes_are_the_workers_answers_and_never_the_requesters_label(write):
    rows = [f"H{at // 2},A{at},W{at % 2},x{at // 2 % 2},{'ab'[at % 2]}" for at in range(40)]
    head = "HITId,AssignmentId,WorkerId,Input.label,Answer.tone"
    assert lect.coder_agreement(write("\n".join([head, *rows]))).alpha.value < 0
    with pytest.raises(LectError, match="holds the label"):
        lect.coder_agreement(write("\n".join([f"{head},Answer.why", *(f"{r},z" for r in rows)])))


def test_surveymonkey_without_ids(write):
    table = read_table(write("Faith?,,Pray?\nResponse,Other,Response\n" + "None,,Never\n" * 5))
    assert table.frame.shape == (5, 3) and table.details["export"] == "SurveyMonkey"


def test_a_qualtrics_file_of_nothing_but_previews_opens(write):
    head = "StartDate,EndDate,Status,Q1\nStart Date,End Date,Response Type,Why?\n"
    assert len(read_table(write(head + "2024-01-01,2024-01-01,Survey Preview,so\n" * 3))) == 3


def test_the_general_inquirer_marks_a_category_with_its_name(write):
    rows = "Entry,Source,Positiv,No\nGOOD#1,H4,Positiv,\nGOOD#2,H4,Positiv*,\nNOT,Lvd,,No\n"
    assert lect.Dictionary.load(write(rows)).count(["not good, not"]).tolist() == [[1, 2]]


def test_an_empty_variable_and_labels_that_only_start_like_a_refusal(tmp_path):
    frame = pl.DataFrame(
        {"unasked": [None] * 3, "job": [1.0, 96, 99]}, {"unasked": float, "job": float}
    )
    labels = {"job": {1: "Clerks", 96: "Refuse workers", 97: "DK (a party)", 99: "DK"}}
    path = str(tmp_path / "data.sav")
    pyreadstat.write_sav(frame, path, missing_ranges={"unasked": [9]}, variable_value_labels=labels)
    assert read_table(path).frame["job"].to_list() == ["Clerks", "Refuse workers", None]


def test_reasons_for_missing_values_survive_between_spss_and_stata(tmp_path):
    frame = pl.DataFrame({"land": ["DE", "99", "FR"]})
    labels = {"land": {"DE": "Germany", "FR": "France", "99": "Refused"}}
    settings = {"missing_ranges": {"land": ["99"]}, "variable_value_labels": labels}
    pyreadstat.write_sav(frame, str(path := tmp_path / "first.sav"), **settings)
    for name in ("second.dta", "third.sav", "last.csv"):
        table = read_table(path)
        assert table.frame["land"].to_list() == ["Germany", None, "France"]
        write_table(table.frame, path := tmp_path / name, table)
    assert path.read_text().split() == ["land", "Germany", "Refused", "France"]


@pytest.mark.parametrize("word", ["Müller", "año niño", "São Paulo", "it’s “fine”"])
def test_a_western_file_with_few_accents(write, word):
    text = f"id;text\n0;{word}\n" + "".join(f"{at};plain answer {at}\n" for at in range(1, 30))
    assert read_table(write(text.encode("cp1252"))).frame["text"][0] == word
