import csv
import gzip
import io
import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
import xlsxwriter
from driftfloor.queries.errors import BadInput
from driftfloor.queries.questions import read_questions
from driftfloor.queries.settings.reading import read_settings
from driftfloor.queries.tabular import json_objects as records
from driftfloor.queries.tabular import tables
from driftfloor.queries.tabular.dates import read_dates
from driftfloor.queries.tabular.tables import read_table
from hypothesis import given
from hypothesis import strategies as st

ROWS = [["001", "Which café is best, and why?"], ["002", 'Is "Größe" a word?\nSay so.']]
CLEAN = 'intent_id,question\n001,"Which café is best, and why?"\n002,"Is ""Größe"" a word?\nSay so."\n'
RECORDS = [{"Intent ID": a, "question": b} for a, b in ROWS]
FORMS = {
    "clean.csv": CLEAN.encode(),
    "excel.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows.csv": CLEAN.encode("cp1252"),
    "mac.csv": CLEAN.replace("\n", "\r").encode(),
    "unicode.txt": CLEAN.replace(',"', '\t"').replace("id,", "id\t").encode("utf-16"),
    "german.csv": ("sep=;\n" + CLEAN.replace(',"', ';"').replace("id,", "id;")).encode(),
    "titled.csv": (
        "Our questions,\n\n" + CLEAN.replace("intent_id,question", " Intent ID , QUESTION") + ",\n"
    ).encode(),
    "spaced.csv": CLEAN.replace(',"', ' , "').replace('"\n', '" \n').encode(),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "joined.csv": CLEAN.replace("\n002", "\n\ufeffintent_id,question\n002").encode(),
    "unmarked.csv": CLEAN.encode("utf-16-le"),
    "wrapped.json": json.dumps({"count": 2, "data": RECORDS}, indent=1).encode(),
    "fenced.json": f"```json\n{json.dumps(RECORDS)}\n```\n".encode(),
    "array.json": json.dumps(RECORDS, indent=1).encode(),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)).encode(),
}


def questions(tmp_path, data, name="questions.csv"):
    (tmp_path / name).write_bytes(data)
    return [[each.intent_id, each.question] for each in read_questions(tmp_path / name)]


@pytest.mark.parametrize("name", FORMS)
def test_every_saved_form_reads_as_the_clean_one(tmp_path, name):
    assert questions(tmp_path, FORMS[name], name) == ROWS


@pytest.mark.parametrize("name", ["array.json", "wrapped.json", "lines.jsonl"])
def test_json_reads_the_same_in_small_blocks(tmp_path, monkeypatch, name):
    monkeypatch.setattr(records, "_CHARACTERS_AT_ONCE", 3)
    assert questions(tmp_path, FORMS[name], name) == ROWS
    with pytest.raises(BadInput, match="line 4: not valid JSON"):
        questions(tmp_path, FORMS["lines.jsonl"] + b"\n{\"question\": 'x'}\n{}", name)


@pytest.mark.parametrize(
    "text", ["+AGE-x +ZeVnLIqe-", "~{<:Ky2;S{#~}", "a\x1b$B b", "<meta charset=koi8-r>é"]
)
def test_text_that_looks_like_another_encoding_stays_as_typed(tmp_path, text):
    assert questions(tmp_path, f"intent_id,question\na,{text}".encode()) == [["a", text]]


def test_workbooks_and_parquet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_row(0, 0, ["Read me first"])
        sheet = book.add_worksheet()
        for number, row in enumerate([["A title"], ["intent_id", "question"], *ROWS], 1):
            sheet.write_row(number, 1, row)
    pl.DataFrame(RECORDS).write_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        assert questions(tmp_path, (tmp_path / name).read_bytes(), name) == ROWS


def test_parquet_columns_of_any_type_are_text(tmp_path):
    odd = {"took": timedelta(seconds=3), "raw": b"\xff", "#": 1, "tags": ["a"], "topic": float("nan")}
    pl.DataFrame([record | odd for record in RECORDS]).write_parquet(tmp_path / "a.parquet")
    frame = read_table(tmp_path / "a.parquet", ["question"]).frame
    assert frame.select("question", "tags", "topic").rows() == [(text, '["a"]', None) for _, text in ROWS]


@pytest.mark.parametrize("stray", [b"\xe9", "🙂".encode()[:2]])
def test_one_stray_byte_is_named_and_garbles_nothing(tmp_path, stray):
    with pytest.raises(BadInput, match="line 5: a character here"):
        questions(tmp_path, CLEAN.encode() + "003,It’s ".encode() + stray + b"?\n")


def test_half_an_emoji_in_json_spoils_only_itself(tmp_path):
    line = rb'{"id": "a", "question": "Cut \ud83d \ud83d\ude42", "other": ["\udc00"]}'
    assert questions(tmp_path, line, "a.jsonl") == [["a", "Cut \ufffd 🙂"]]


def test_a_bare_list_keeps_its_commas_and_its_ids_when_reordered(tmp_path):
    listed = questions(tmp_path, b'Tea, or coffee?\r\n\r\n"Milk, or ""oat""?"\r\n')
    assert [text for _, text in listed] == ["Tea, or coffee?", 'Milk, or "oat"?']
    assert questions(tmp_path, b'question\nMilk, or "oat"?\nTea, or coffee?') == listed[::-1]


@given(
    st.lists(
        st.tuples(*[st.text("ab,;\t\"'\n é東=", min_size=1).map(lambda text: f"x{text}")] * 2),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path_factory, rows, separator, encoding):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "any.csv"
    csv.writer(text, delimiter=separator).writerows([("one", "two"), *rows])
    path.write_bytes(text.getvalue().encode(encoding))
    assert read_table(path, ["one", "two"]).frame.drop("#").rows() == rows


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("intent_id,question\na,Tea, or coffee?\n", "line 2: this row has 3 fields"),
        ('intent_id,question\na,Tea?\nb,"Coffee\n', "line 3: a double quote"),
        ("intent_id,question\na,\n", "line 2: the question is empty"),
        ("intent_id,question\na,Tea?\na,Tea?\n", "line 3: 'Tea\\?' is already listed"),
        ("intent_id,question,Question\na,b,c\n", "two columns"),
        ("", "0 questions"),
    ],
)
def test_a_bad_table_names_its_place(tmp_path, text, problem):
    with pytest.raises(BadInput, match=f"questions.csv.*{problem}"):
        questions(tmp_path, text.encode())


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "FILE_LIMIT_MB", 1)
    with pytest.raises(BadInput, match="limit of 1 MB"):
        questions(tmp_path, gzip.compress(b"x" * 2_000_000))


def dates(tmp_path, *texts, order=None):
    (tmp_path / "d.csv").write_text(
        "\n".join(f"{n};{text}" for n, text in enumerate(["date", *texts])), "utf-8"
    )
    return read_dates(read_table(tmp_path / "d.csv", ["0", "date"]), "date", order).to_list()


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-04T12:00:00Z",
        "2026-03-04 13:00+01:00",
        "2026/3/4 12:00",
        "04.03.2026 12:00",
        "Mar 4, 2026 12:00 PM",
        "46085.5",
        "1772625600",
        "1772625600000",
        "2026年3月4日 12:00",
        "4 March 2026 14:00 GMT+2",
        "2026-03-04 07:00 EST",
        "Wed Mar 04 2026 13:00:00 GMT+0100 (Central European Standard Time)",
        "2026-03-04T12-00-00Z",
        "2026. 3. 4. 오후 12:00",
        "2026/3/4 下午 12:00",
        "4.3.2026 klo 12.00",
        "4.3.2026 г. 12:00 ч.",
        "4.3.2569 12:00",
        "20260304T173000+05:30",
        "2026-03-04T17:30+05:30",
        "Mar 4, 2026 8:30am -03:30",
        "2026-03-04 12:0:00",
    ],
)
def test_date_spellings(tmp_path, text):
    assert dates(tmp_path, text) == [datetime(2026, 3, 4, 12, tzinfo=UTC)]


@given(
    st.datetimes(datetime(2000, 1, 1), datetime(2050, 1, 1), timezones=st.just(UTC)),
    st.sampled_from(["%FT%T.%f+00:00", "%d.%m.%Y %T.%f", "%b %d, %Y %I:%M:%S.%f %p", "%Y/%m/%d %T.%f GMT"]),
)
def test_a_moment_is_read_to_the_microsecond(tmp_path_factory, moment, form):
    assert dates(tmp_path_factory.getbasetemp(), moment.strftime(form)) == [moment]


def test_an_ambiguous_date_is_settled_by_its_column_or_by_the_user(tmp_path):
    with pytest.raises(BadInput, match=r"line 2: 03/04/2026 could be .* --dates day-first"):
        dates(tmp_path, "03/04/2026")
    assert dates(tmp_path, "03/04/2026", order="day-first")[0].month == 4
    assert dates(tmp_path, "03/04/2026", "03/25/2026")[0].month == 3
    with pytest.raises(BadInput, match="--dates year-first"):
        dates(tmp_path, "26/03/04")
    assert dates(tmp_path, "26/03/04", order="year-first") == [datetime(2026, 3, 4, tzinfo=UTC)]
    for wrong in (["25/03/2026", "03/25/2026"], ["March 4"], ["soon"]):
        with pytest.raises(BadInput, match="not a date"):
            dates(tmp_path, *wrong)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[study]\nreplicate = 5", "study.replicate is not a known key. Did you mean replicates"),
        ("[study]\nreplicates = 0", "study.replicates is 0"),
        ("[study]\nreplicates = true", "study.replicates: this key does not take true"),
        ("[analysis]\nlanguage = “en”", "line 2(.|\n)*straight quotes"),
        ("[analysis]\nlanguage = 'tlh'", "no stop words"),
        ("[brands.monday.com]", r'\[brands."monday.com"\]'),
        ("[engines.a]\npreset = 'openai'\nmodle = 'x'", "engines.a.modle .* Did you mean model"),
        ("[facts.a]\nintents = 'q'\npattern = '('", "not a valid regular expression"),
        ("[study]\nseed = 1\nseed = 2\nname = 'a'\n\n", "\n    seed = 2\nThis name stands twice"),
        ("[brands.a]\n[study]\n[brands.a]\nignore = [\n'x']", "\n    .brands.a.\nThis name stands twice"),
        ('[analysis]\nstopwords = [\n"a",\n"C:\\q",\n]', "\n.*C:.*\n.*single quotes"),
        ("[analysis]\nalpha = 2", "alpha is 2, but it should be at most 0.5"),
        ("[events.a]\ndate = 2026-01-01\ncontrol = 'x'", "Did you mean controls"),
        ("engines = 3", "must be a table"),
    ],
)
def test_a_bad_study_file_names_its_place_and_fix(tmp_path, text, problem):
    (tmp_path / "study.toml").write_text(text, "utf-8")
    with pytest.raises(BadInput, match=f"study.toml: .*{problem}"):
        read_settings(tmp_path / "study.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_study_file_as_notepad_saves_it(tmp_path, encoding):
    (tmp_path / "study.toml").write_bytes('[brands."Totême"]\r\naliases\xa0= ["Café"]\r\n'.encode(encoding))
    assert read_settings(tmp_path / "study.toml").brands["Totême"].aliases == ["Café"]


def test_a_study_file_as_it_is_pasted_from_a_chat(tmp_path):
    (tmp_path / "study.toml").write_text('```toml\n[engines.a]\npreset = "OpenAI"\nmodel = "m"\n```\n')
    assert read_settings(tmp_path / "study.toml").engines["a"].preset == "openai"
