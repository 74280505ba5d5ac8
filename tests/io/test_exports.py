"""Each platform's export, in its own layout, with made-up content."""

import json

import pytest

from lect import NeighborsImputer, coder_agreement, read_table, write_table
from lect.core.messages import collect_notes
from lect.io.columns.dates import dates, moment


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("case", [str, str.lower])
def test_mturk_rows_lack_approve_and_reject(write, case):
    header = "HITId,AssignmentId,WorkerId,SubmitTime,Input.text,Answer.label,Approve,Reject\n"
    rows = [
        f"H{n // 2},A{n},W{n % 2},Wed Mar 01 10:00:30 PST 2023,t,{'ab'[n // 2]}" for n in range(4)
    ]
    path = write(case(header) + "\n".join(rows) + ",x\n")
    assert coder_agreement(path).alpha.value == 1
    assert str(moment(dates(read_table(path).column("SubmitTime"))[0])) == "2023-03-01 18:00:30"


QUALTRICS = (
    "StartDate,EndDate,Status,ResponseId,Q1\n"
    "Anfangsdatum,Enddatum,Antworttyp,Antwort-ID,Your age\n"
    + ",".join(['"{""ImportId"":""x""}"'] * 5)
    + "\n2024-01-01,2024-01-01,{},R_0,99\n2024-01-02,2024-01-02,{},R_1,34\n"
    "2024-01-03,2024-01-03,{},R_2,7\n"
)


@pytest.mark.parametrize("named", [[], ["Q1"], ["your age"]])
@pytest.mark.parametrize("statuses", [("Survey Preview", "IP Address", "Spam"), (1, 0, 8)])
def test_qualtrics_previews_and_spam_are_set_aside(write, tmp_path, named, statuses):
    text = QUALTRICS
    for status in statuses:
        text = text.replace(",{},", f",{status},", 1)
    with collect_notes() as notes:
        table = read_table(write(text), named)
    assert table.column("your age").to_list() == ["34"]
    assert "2 preview or spam rows (lines 4, 6)" in notes[0]
    write_table(table, tmp_path / "o.csv")
    assert [line[-2:] for line in (tmp_path / "o.csv").read_text().splitlines()] == [
        "Q1",
        "99",
        "34",
        ",7",
    ]


def test_old_qualtrics_and_its_own_columns_are_not_filled(write):
    rows = "".join(
        f"R_{n},{'' if n else 'a@b.org'},{20 + n},{'' if n == 3 else 150 + n}\n" for n in range(9)
    )
    frame = (
        NeighborsImputer(1)
        .impute(write("V1,V5,Q1,Q2\nResponseID,EmailAddress,Age?,Height?\n" + rows))
        .frame
    )
    assert (frame.height, frame["V5"].count(), frame["Q2"].count()) == (9, 1, 9)


@pytest.mark.parametrize("ticks", [("soda,,", "soda,pop,", ",,tonic"), ("1,,", "1,2,", ",,tonic")])
def test_surveymonkey_tick_boxes_are_one_question(write, ticks):
    text = (
        "Respondent ID,Why?,Drinks?,,,Rate,\n"
        ",Open-Ended Response,soda,pop,Other (please specify),Price,View\n"
        + "".join(f"{100 + n},because,{row},{n + 1},2\n" for n, row in enumerate(ticks))
    )
    table = read_table(write(text))
    assert table.frame.columns == [
        "Respondent ID",
        "Why?",
        "Drinks?",
        "Drinks? - Other (please specify)",
        "Rate - Price",
        "Rate - View",
    ]
    assert table.column("Drinks?").to_list() == ["soda", "soda|pop", None]
    assert table.column("price").to_list() == ["1", "2", "3"]


def test_google_forms_times_are_dates(write):
    stamps = [
        "2024/01/15 10:23:45 AM EST",
        "2024/01/16 3:02:03 PM GMT+1",
        "2024/01/16 9:00:00 p.m. GMT+5:30",
    ]
    table = read_table(write("Timestamp,Say\n" + "".join(f"{stamp},pop\n" for stamp in stamps)))
    assert table.details["export"] == "Google Forms"
    found = [str(moment(day)) for day in dates(table.column("timestamp"))]
    assert found == ["2024-01-15 15:23:45", "2024-01-16 14:02:03", "2024-01-16 15:30:00"]


@pytest.mark.parametrize(
    "header", ["Kind\tText\nd\tstring\nclass\tinclude=True\n", "cD#Kind\tmS#Text\n"]
)
def test_orange(write, header):
    table = read_table(write(header + "a\tone\n?\ttwo\n", "d.tab"), ["text", "label"])
    assert (table.labels("label").to_list(), table.texts("text")) == (["a", None], ["one", "two"])


def test_doccano_lists_are_labels_and_go_back_as_lists(write, tmp_path):
    records = [
        {"id": n, "text": "t", "label": label} for n, label in enumerate([["pos"], [], ["b", "a"]])
    ]
    table = read_table(write(lines(*records), "d.jsonl"))
    assert table.labels("label").to_list() == ["pos", None, "a|b"]
    write_table(table, tmp_path / "o.jsonl")
    assert list(map(json.loads, (tmp_path / "o.jsonl").open())) == records
    other = read_table(
        write(lines({"body": "t", "tags": ["pos"]}, {"body": "u", "tags": []}), "e.jsonl")
    )
    assert other.labels("tags").to_list() == ["pos", None]


def test_label_studio_has_a_row_per_annotation(write):
    def annotation(who, label, cancelled=False):
        result = [{"from_name": "mood", "type": "choices", "value": {"choices": [label]}}]
        return {"completed_by": who, "result": result, "was_cancelled": cancelled}

    tasks = [
        {"id": 1, "data": {"text": "a"}, "annotations": []},
        {
            "id": 2,
            "data": {"text": "b", "label": "old"},
            "annotations": [annotation(7, "up"), annotation(8, "down", True)],
        },
    ]
    table = read_table(write(json.dumps(tasks, indent=1), "d.json"))
    assert table.frame.select("item", "coder", "text").rows() == [
        (1, None, "a"),
        (2, 7, "b"),
        (2, 8, "b"),
    ]
    assert table.labels("label").to_list() == [None, "up", None]


@pytest.mark.parametrize("name", ["archive/data/tweets.js", "archive"])
def test_an_x_archive_has_its_long_posts_whole(write, tmp_path, name):
    when = "Thu Oct 11 20:19:24 +0000 2018"
    posts = [
        {"tweet": {"id_str": "1", "created_at": when, "full_text": "Q&amp;A &lt;3 \ud83d"}},
        {
            "tweet": {
                "id_str": "2",
                "created_at": when,
                "full_text": "@bo It starts… https://t.co/x",
            }
        },
    ]
    long = [
        {
            "noteTweet": {
                "createdAt": "2018-10-11T20:19:25.000Z",
                "core": {"text": "It starts and ends."},
            }
        }
    ]
    write("window.YTD.tweets.part0 = " + json.dumps(posts), "archive/data/tweets.js")
    write("window.YTD.note_tweet.part0 = " + json.dumps(long), "archive/data/note-tweet.js")
    assert read_table(tmp_path / name).texts("full_text") == ["Q&A <3 ?", "@bo It starts and ends."]


def test_twarc_pages_flat_posts_and_the_old_api(write):
    original = {"id": "9", "text": "all of it"}
    retweet = {
        "id": "1",
        "author_id": "5",
        "text": "RT @bo: all…",
        "referenced_tweets": [{"type": "retweeted", "id": "9"}],
    }
    page = {
        "data": [retweet],
        "includes": {"tweets": [original], "users": [{"id": "5", "username": "ann"}]},
    }
    flat = {
        **retweet,
        "referenced_tweets": [{"type": "retweeted", **original}],
        "author": {"username": "ann"},
    }
    old = {"id_str": "1", "text": "RT @bo: all…", "user": {"screen_name": "ann"}}
    old["retweeted_status"] = {"text": "all…", "extended_tweet": {"full_text": "all of it"}}
    for records in ([{"errors": []}, page], [flat], [old]):
        frame = read_table(write(lines(*records), "d.jsonl")).frame
        assert frame.select("text", "username").rows() == [("RT @bo: all of it", "ann")]


def test_reddit_dumps_and_threads(cli, write):
    comment = {
        "body": "a good day",
        "subreddit": "x",
        "link_title": "best win",
        "created_utc": 86400,
    }
    write(lines(comment, comment), "RC_2024")
    counts = cli("dictionary", "RC_2024", "--text", "body", "--dictionary", "vader", "--json").json
    assert (counts["texts"], counts["words"]) == (2, 6)

    def listing(*children):
        return {"kind": "Listing", "data": {"children": list(children)}}

    reply = listing({"kind": "t1", "data": {"body": "reply"}}, {"kind": "more", "data": {}})
    thread = [
        listing({"kind": "t3", "data": {"title": "Ask", "selftext": "why"}}),
        listing({"kind": "t1", "data": {**comment, "replies": reply}}),
    ]
    table = read_table(write(json.dumps(thread), "thread.json"))
    assert table.texts("text") == ["Ask\n\nwhy", "a good day", "reply"]
    assert table.frame["date"][1] == "1970-01-02T00:00:00Z"


@pytest.mark.parametrize("indent", [None, 1])
def test_telegram(write, indent):
    pieces = ["so ", {"type": "bold", "text": "good"}]
    chat = {
        "name": "x",
        "messages": [
            {"id": 1, "actor": "Ann", "text": ""},
            {"id": 2, "from": "Bo", "text": pieces},
        ],
    }
    for export in (chat, {"about": "", "chats": {"list": [chat]}}):
        table = read_table(write(json.dumps(export, indent=indent), "result.json"))
        assert table.frame.select("chat", "from", "text").rows() == [
            ("x", None, None),
            ("x", "Bo", "so good"),
        ]


@pytest.mark.parametrize(
    "start",
    [
        "13/01/2024, 22:05 - ",
        "[13.01.24, 22:05:00] ",
        "1/13/24, 10:05\u202fPM - ",
        "13/1/2024 10:05 p. m. - ",
    ],
)
def test_whatsapp(write, start):
    bodies = ['Ann created group "a: b"', "Ann: one: two\n\nthree", "+1 555: <Media omitted>"]
    table = read_table(write("".join(f"{start}{body}\r\n" for body in bodies), "chat.txt"))
    assert table.frame.drop("date").rows() == [
        (None, None, bodies[0]),
        ("Ann", "one: two\n\nthree", None),
        ("+1 555", None, "<Media omitted>"),
    ]
    assert {str(moment(day)) for day in dates(table.column("date"))} == {"2024-01-13 22:05:00"}


def test_fasttext(write):
    path = write("__label__pos so good, really\n__label__b __label__a two\nnone\n", "cooking.train")
    assert read_table(path).frame.rows() == [
        ("pos", "so good, really"),
        ("a|b", "two"),
        (None, "none"),
    ]


def test_stylo_names_the_author_before_the_underscore(write, tmp_path):
    for name in (
        "primary_set/Ann_one",
        "primary_set/Bo_two_b",
        "primary_set/unknown_x",
        "secondary_set/Bo_z",
    ):
        write("words", f"corpus/{name}.txt")
    assert read_table(tmp_path / "corpus").column("author").to_list() == ["Ann", "Bo", None, None]


@pytest.mark.parametrize(
    "document",
    [
        {"data": [{"text": "a", "n": 1}, {"text": "b", "n": 2}], "errors": [{"code": 1}]},
        {"text": {"0": "a", "1": "b"}, "n": {"0": 1, "1": 2}},
        {"columns": ["text", "n"], "data": [["a", 1], ["b", 2]]},
        {"text": ["a", "b"], "n": [1, 2]},
    ],
)
@pytest.mark.parametrize("named", [[], ["text"]])
def test_an_object_that_only_wraps_a_table(write, document, named):
    assert read_table(write(json.dumps(document), "d.json"), named).frame.rows() == [
        ("a", 1),
        ("b", 2),
    ]
