"""Surveys as they come. Most are only read, since training is tested elsewhere."""

import json

import numpy as np
import polars as pl
import pytest

import lect
from lect import LectError
from lect.dialect.layouts.arrange import Layout, arrange
from lect.dialect.survey.places import place_columns
from lect.dialect.survey.respondents import Reading, read_survey, stated_source

SITES = {"name": ["Ee", "Goes", "Venlo"], "lat": [53.33, 51.5, 51.37], "lon": [6.1, 3.89, 6.17]}


def read(survey, named=None, country=None, ratings=(), **layout):
    layout = Layout(**layout).with_sites_read()
    table = arrange(survey, layout, named or {}, (), None)
    columns = place_columns(table, named or {}, layout.sites)
    reading = Reading(country=country, sites=layout.sites, keep_repeats=True, ratings=ratings)
    return read_survey(table, columns, reading)


def totals(survey):
    """By latitude, question and answer, how many people gave it."""
    found = {}
    given = survey.everyone.sheets.tocoo()
    for row, column, weight in zip(given.row, given.col, given.data, strict=True):
        question, answer = survey.questionnaire.wording(column)
        key = (float(survey.places.lat[row]), question.id, answer)
        found[key] = round(found.get(key, 0) + float(weight), 3)
    return found


def test_a_long_table_gives_what_the_wide_one_gives(small_survey):
    wide = small_survey(40, 12).with_row_index("informant")
    long = wide.unpivot(index=["informant", "lat", "lon"], variable_name="item", value_name="form")
    long = long.with_row_index("id").sample(fraction=1, shuffle=True, seed=0)
    is_first = pl.col("informant").is_first_distinct()
    long = long.with_columns(
        pl.when(is_first).then(pl.col("lat", "lon")),
        item=pl.when(pl.col("id") == 7).then(pl.col("item").str.to_uppercase()).otherwise("item"),
    )
    renamed = long.rename({"item": "Wort", "form": "Beleg", "informant": "Gewährsperson"})
    for found in (read(long), read(renamed, long="Wort,Beleg", respondent="Gewährsperson")):
        assert [question.id for question in found.questionnaire] == wide.columns[3:]
        assert totals(found) == totals(read(wide))
        assert len(found.everyone) == 40


def test_a_long_table_without_ids_counts_every_row():
    rows = [("Ee", "pop")] * 9 + [("Ee", "soda")] * 3 + [("Goes", "soda")] * 5
    frame = pl.DataFrame(rows, ["town", "answer"], orient="row").with_columns(question=pl.lit("q"))
    expected = {(53.33, "q", "pop"): 9, (53.33, "q", "soda"): 3, (51.5, "q", "soda"): 5}
    assert totals(read(frame, sites=SITES)) == expected
    counted = frame.group_by("town", "question", "answer").len("n")
    assert (
        totals(read(counted.vstack(counted.with_columns(n=pl.col("n") * 0)), sites=SITES))
        == expected
    )


def test_counts_and_percentages_become_people():
    counts = {"lat": [50.0, 51.0], "lon": [5.0, 6.0], "q_pop": [30, 5], "q_soda": [10, 15]}
    expected = {
        (50, "q", "pop"): 30,
        (50, "q", "soda"): 10,
        (51, "q", "pop"): 5,
        (51, "q", "soda"): 15,
    }
    for given in ("q", "q=q_pop,q_soda", {"q": ["q_pop", "q_soda"]}):
        assert totals(read(counts, counts=given)) == expected
    shares = counts | {"q_pop": ["75%", "25%"], "q_soda": ["25%", "75%"], "people": [40, 20]}
    assert totals(read(shares, counts="q", weight="people")) == expected
    assert (
        totals(read(counts | {"q_pop": [0.75, 0.25], "q_soda": [0.25, 0.75]}, counts="q"))[
            51, "q", "soda"
        ]
        == 75
    )
    with pytest.raises(LectError, match="below 0"):
        read(counts | {"q_pop": [-1, 2]}, counts="q")


def test_counts_that_are_not_named_stop_and_named_ones_map(small_survey):
    random = np.random.default_rng(0)
    places = small_survey(50, 1).drop("q0")
    pop = random.binomial(40, np.where(places["lat"] > 49.7, 0.9, 0.1)) + random.integers(0, 9, 50)
    frame = places.with_columns(
        pop=pop, soda=50 - pop, F1=random.normal(500, 60, 50), stars=pop % 5
    )
    with pytest.raises(LectError, match=r"counts='pop,soda'"):
        lect.DialectModel().fit(frame)
    model = lect.DialectModel(network=False, k=200, sigma_km=3, alpha=1).fit(
        frame, counts="drink=pop,soda"
    )
    north = model.grid.lat > 49.78
    assert model.account_.respondents == 2500
    assert model.surface("drink", "pop")[north].mean() == pytest.approx(0.8, abs=0.06)


def test_gabmaps_tables_read_either_way_round(tmp_path):
    rows = [
        ["", "day", "two"],
        ["Ee", '"da:x', "twA / tvA"],
        ["Goes", '"dAx', ""],
        ["Venlo", '"da:x', "twi@"],
    ]
    rows += [[f"{name} ", *cells] for name, *cells in rows[1:]] * 2
    found = []
    for name, grid in (("rows.txt", rows), ("columns.txt", zip(*rows[:4], strict=True))):
        (tmp_path / name).write_text("# a comment\n" + "\n".join(map("\t".join, grid)))
        found.append(read(tmp_path / name, sites=SITES))
        assert [question.id for question in found[-1].questionnaire] == ["day", "two"]
        assert found[-1].places.lat[:3].tolist() == SITES["lat"]
    assert totals(found[0])[51.5, "day", '"dAx'] == 3
    assert totals(found[0])[53.33, "two", "tvA"] == 1.5
    with pytest.raises(LectError, match="sites"):
        read(tmp_path / "rows.txt")


def test_a_cldf_dataset_reads_from_its_folder_metadata_or_values(tmp_path):
    terms = "http://cldf.clld.org/v1.0/terms.rdf#"
    columns = [
        {"name": "Breite", "propertyUrl": terms + "latitude"},
        {"name": "x", "propertyUrl": None},
    ]
    tables = [
        {
            "url": "sites.csv",
            "dc:conformsTo": terms + "LanguageTable",
            "tableSchema": {"columns": columns},
        }
    ]
    files = {
        "StructureDataset-metadata.json": json.dumps({"dc:title": "Our atlas", "tables": tables}),
        "sites.csv": "ID,Name,Breite,Longitude\nee,Ee,53.33,6.1\ngo,Goes,51.5,3.89\n",
        "parameters.csv": "ID,Name\n10,Verb first\n2,Double negation\n",
        "codes.csv": "ID,Parameter_ID,Name,Description\n2-A,2,A,pervasive\n2-D,2,D,absent\n",
        "values.csv": "ID,Language_ID,Parameter_ID,Value,Code_ID\n1,ee,2,A,2-A\n2,go,2,D,2-D\n"
        "3,ee,10,?,\n4,go,10,x,\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    for path in (tmp_path, tmp_path / "values.csv", tmp_path / "StructureDataset-metadata.json"):
        found = read(path)
        assert totals(found) == {
            (53.33, "2", "pervasive"): 1,
            (51.5, "2", "absent"): 1,
            (51.5, "10", "other"): 1,
        }
        assert [question.text for question in found.questionnaire] == [
            "Double negation",
            "Verb first",
        ]
    assert stated_source(arrange(tmp_path, Layout(), {}, (), None)) == "Our atlas"


def test_foreign_postcodes_never_give_a_map_of_the_us():
    codes = ["10115", "80331", "20095", "70173", "50667", "60311", "01067", "30159"]
    survey = {"zip": codes, "roll": ["Schrippe", "Semmel"] * 4}
    for frame, country in (
        (survey, "DE"),
        (survey, None),
        (survey | {"country": ["Germany"] * 8}, None),
    ):
        with pytest.raises(LectError, match="sites"):
            read(frame, country=country)
    sites = {"plz": list(map(int, codes)), "lat": np.linspace(48, 53, 8), "lon": [10] * 8}
    assert (
        read(survey, {"zip": "zip"}, "DE", sites=sites).places.lat.tolist() == sites["lat"].tolist()
    )


def test_a_town_stands_in_for_missing_coordinates_in_the_others_country():
    towns = ["Leeds", "Hull", "Norwich", "Swindon", "Perth", "Stoke"]
    frame = {
        "place": towns,
        "lat": [53.8] * 4 + [None] * 2,
        "lon": [-1.5] * 4 + [None] * 2,
        "q": ["a", "b"] * 3,
    }
    assert read(frame).places.lat[4:] == pytest.approx([56.4, 53], abs=0.1)


def test_ratings_keep_every_step_in_order(small_survey):
    words = ["often", "never", "Sometimes"] * 9 + ["always"] * 3
    frame = small_survey(30, 1).with_columns(
        rating=pl.Series([10, 2, 1] * 9 + [7, 1, 2]),
        how=pl.Series(words),
        q1=pl.Series([3, 1, 2] * 10),
    )
    questions = read(frame).questionnaire
    assert questions["rating"].answers == ["1", "2", "7", "10"]
    assert questions["how"].answers == ["never", "Sometimes", "often", "always"]
    assert [question.ordered for question in questions] == [False, True, True, False]
    assert read(frame, ratings=["q1"]).questionnaire["q1"].ordered
    with pytest.raises(LectError, match="Can't tell the order"):
        read(frame, ratings=["q0"])


def test_weights_move_the_map_and_ratings_are_mapped_as_their_mean(small_survey, tmp_path):
    heavy = np.arange(200) % 2 == 0
    frame = small_survey(200, 1).with_columns(
        rating=np.where(heavy, 5, 1), w=np.where(heavy, 30.0, 10)
    )
    frame[1, "w"], frame[3, "rating"] = None, 3
    model = lect.DialectModel(k=150, sigma_km=30, alpha=1).fit(frame, weight="w")
    assert model.set_aside_.rows() == [(2, "no weight")]
    assert model.surface("rating", 5).mean() == pytest.approx(0.75, abs=0.02)
    lect.write_map(model, tmp_path / "map.geojson", "rating")
    cells = json.loads((tmp_path / "map.geojson").read_text())["features"]
    assert np.mean([cell["properties"]["mean rating"] for cell in cells]) == pytest.approx(
        4, abs=0.1
    )


def test_usual_names_alone_make_no_long_table_and_addresses_no_transcriptions(small_survey):
    frame = small_survey(40, 2).rename({"q0": "word", "q1": "response"})
    frame = frame.with_columns(origin=pl.format("2001:db8:a{}::f", pl.int_range(40) ** 3))
    assert [question.id for question in read(frame).questionnaire] == ["word", "response"]


def test_every_column_of_a_gabmap_table_is_an_item_and_repeated_words_count(tmp_path):
    sites = {"name": list(map("s{}".format, range(30))), "lat": range(30), "lon": [9] * 30}
    rows = [
        f"s{n}\t{' / '.join(['attic'] * 60 + ['loft'] * 20)}\tthe {n}th word" for n in range(30)
    ]
    (tmp_path / "words.txt").write_text("\n".join(["\tname\tquilt", *rows]))
    found = read(tmp_path / "words.txt", sites=sites)
    assert [question.id for question in found.questionnaire] == ["name", "quilt"]
    assert (totals(found)[3, "name", "attic"], totals(found)[3, "name", "loft"]) == (0.75, 0.25)


def test_percentages_keep_their_size_and_unclear_numbers_stop():
    spots = {"lat": [50.0, 51.0, 52.0], "lon": [5.0, 6.0, 7.0]}
    expected = {(50, "q", "pop"): 36, (50, "q", "other"): 64, (51, "q", "other"): 100}
    for name, cells in (
        ("pop", ["36%", "0%", None]),
        ("pct_pop", [36, 0, None]),
        ("pop", [0.36, 0, None]),
    ):
        assert totals(read(spots | {name: cells}, counts=f"q={name}")) == expected
    weighted = read(spots | {"a": [300.2, 10, 1], "b": [99.9, 10, 1]}, counts="q=a,b")
    assert totals(weighted)[50, "q", "a"] == 300
    with pytest.raises(LectError, match="don't add up to 100"):
        read(spots | {"a": [30.2, 10, 1], "b": [9.9, 10, 1]}, counts="q=a,b")
    with pytest.raises(LectError, match="one answer alone"):
        read(spots | {"a": [30, 10, 1]}, counts="q=a")


def test_counts_beside_answers_are_never_passed_over():
    frame = pl.DataFrame(
        {"town": ["Ee", "Ee", "Goes", "Goes"], "form": ["pop", "soda"] * 2, "n": [9, 3, 4, 20]}
    )
    assert totals(read(frame, sites=SITES))[51.5, "form", "soda"] == 20
    long = frame.with_columns(item=pl.lit("q"))
    assert totals(read(long.rename({"n": "speakers"}), sites=SITES))[51.5, "q", "soda"] == 20
    with pytest.raises(LectError, match="counts='Belege'"):
        read(long.rename({"n": "Belege"}), sites=SITES)


def test_sites_are_joined_by_their_own_number_and_not_by_the_rows():
    sites = {"fid": [1, 2, 3], "site": [3, 1, 2], "lat": SITES["lat"], "lon": SITES["lon"]}
    survey = pl.DataFrame({"site": [1, 2, 3], "q": ["a", "b", "a"]})
    assert read(survey, sites=sites).places.lat.tolist() == [51.5, 51.37, 53.33]
    with pytest.raises(LectError, match="fits both 'fid' and 'site'"):
        read(survey.rename({"site": "Ort"}), sites=sites)
    people = {"id": [1, 2, 3, 4], "site": [3, 3, 1, 2], "q": ["a", "b"] * 2}
    numbered = {"id": [1, 2, 3], "lat": SITES["lat"], "lon": SITES["lon"]}
    assert read(people, sites=numbered).places.lat.tolist() == [51.37, 51.37, 53.33, 51.5]


def test_sites_may_be_in_degrees_and_minutes_but_not_swapped():
    survey = {"name": SITES["name"], "q": ["a", "b", "a"]}
    typed = {"lat": ["53°19'48\"N", "N 51° 30'", "51.37"], "lon": ["6°6'E", "3°53,4'W", "-0°30'"]}
    places = read(survey, sites=SITES | typed).places
    assert places.lat.tolist() == SITES["lat"]
    assert places.lon.tolist() == [6.1, -3.89, -0.5]
    with pytest.raises(LectError, match="look swapped in"):
        read(survey, sites=SITES | {"lat": [-1.5, -2, -1], "lon": [54, 53, 52]})
