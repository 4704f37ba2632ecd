"""Finds the stock replies in an archive. Nothing is stored about them but a person's settlements."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from ...queries.draws import in_wave_order
from ...queries.stock import STOCK_REPLIES, Settled
from ..archive import draws as stored
from ..archive.marks import (
    ENDS,
    LONG_ENDS,
    WHOLE_UP_TO,
    answer_marks,
    first_questions,
    marked_texts,
    text_marks,
)
from ..archive.reader import Reader
from ..archive.records import StockReplySettled
from .history import StockHistory
from .likeness import Wording, words_of
from .rule import Reply
from .texts import Text, Texts

_READ_AT_ONCE = 30_000  # answers, of a few thousand characters at most
_MOST_SPREAD = 0.06  # of their length; real answers differ by a sixth or so
_QUOTED = 300  # characters
_PLACE = ["archive", "batch", "row"]


@dataclass(frozen=True)
class Found:
    held: pl.DataFrame  # the place of each held draw: the number of its `archive`, its `batch` and its `row`
    replies: pl.DataFrame  # STOCK_REPLIES, with those that were settled as answers
    texts: dict[str, Text]  # by id


def settlements(reader: Reader) -> dict[str, StockReplySettled]:
    """Those in force, by id."""
    latest = {record.id: record for record in reader.records(StockReplySettled)}
    return {name: record for name, record in latest.items() if record.settled}


def find_stock_replies(readers: Sequence[Reader], brand_names: Sequence[str]) -> Found:
    """The archives are taken as one history, in their order. The last has the settlements."""
    marks = _marks(readers)
    known, settled, settled_ends = _settled_texts(readers[-1])
    text_of = _sorted_into_texts(readers, _candidates(marks, settled_ends), known)
    brands = [Wording(words) for words in map(words_of, brand_names) if words]

    def names_a_brand(text: Text) -> bool:
        return any(brand.is_within(text.wording.words) for brand in brands)

    engines = list(text_of)
    questions, answers = _questions(readers) if engines else {}, _Answers(readers, marks)
    held: list[Reply] = []
    accepted: list[Reply] = []
    while engines:  # an engine that wants answers to compare is gone through again when they are fetched
        for engine in list(engines):
            wanted_before = answers.wanted
            replies = _replies(marks.filter(engine=engine), text_of[engine])
            own = StockHistory(questions[engine], settled, names_a_brand, answers.read).held(replies)
            if answers.wanted == wanted_before:
                engines.remove(engine)
                held += own
                accepted += [
                    each for each in replies if each.text and settled.get(each.text) is Settled.ANSWER
                ]
        answers.fetch_wanted()
    listed = sorted(held + accepted, key=lambda reply: reply.number)
    return Found(
        marks.select(_PLACE)[[reply.number for reply in held]],
        _table(marks, listed, settled),
        {text.id: text for text in {reply.text for reply in listed} if text},
    )


def _marks(readers: Sequence[Reader]) -> pl.DataFrame:
    """Oldest first, with their `number` in that order."""
    parts, waves_before = [], 0
    for number, reader in enumerate(readers):
        waves = in_wave_order(stored.waves(reader)).select("wave", pl.col("order") + waves_before).unique()
        parts.append(answer_marks(reader).join(waves, "wave").with_columns(archive=pl.lit(number)))
        waves_before += waves.height
    return pl.concat(parts).sort("order", "batch", "row").with_row_index("number")


def _settled_texts(reader: Reader) -> tuple[dict[str, Texts], dict[Text, Settled], list[int]]:
    known, settled, all_ends = defaultdict[str, Texts](Texts), {}, []
    records = settlements(reader).values()
    if records:
        marks = text_marks(reader, [record.text for record in records])
        ends = {row["given"]: _ends(row) for row in marks.iter_rows(named=True)}
        for record in records:
            wording = Wording(words_of(record.text), record.question)
            text = Text(record.engine, wording, record.text, record.quote)
            known[record.engine].keep(text, ends[record.text])
            settled[text] = record.settled
            all_ends += ends[record.text]
    return known, settled, all_ends


def _ends(row: dict[str, Any]) -> list[int]:
    return list(dict.fromkeys(row[end] for end in ENDS if row[end] is not None))


def _candidates(marks: pl.DataFrame, settled_ends: list[int]) -> pl.DataFrame:
    """The first answer of each form that shares an end with another question's, or with a settled text."""
    intent, known = pl.col("intent"), pl.Series(settled_ends, dtype=pl.UInt64).implode()
    marks = marks.with_columns(intent=pl.col("intent_id").hash())
    numbers = []
    for end in ENDS:
        having = marks.select("number", "engine", "order", "intent", "size", end).drop_nulls(end)
        is_known = pl.col(end).is_in(known)
        repeated = having.filter(pl.col(end).is_duplicated() | is_known)
        if end in LONG_ENDS:
            repeated = repeated.filter(~_is_boilerplate(end))
        numbers.append(
            repeated.filter((intent.min() != intent.max()).over("engine", end) | is_known)["number"]
        )
    return marks[pl.concat(numbers).unique().sort()].unique(
        ["engine", "form"], keep="first", maintain_order=True
    )


def _is_boilerplate(end: str) -> pl.Expr:
    """A header or footer comes with answers of all lengths, while one text keeps about one length."""
    size = pl.col("size")
    spread = (size - size.median()).abs().median() / size.median()
    return (size > WHOLE_UP_TO) & (spread > _MOST_SPREAD).over("engine", "order", end)


def _with_texts(readers: Sequence[Reader], marks: pl.DataFrame) -> Iterator[dict[str, Any]]:
    for number, reader in enumerate(readers):
        for some in marks.filter(archive=number).iter_slices(_READ_AT_ONCE):
            yield from marked_texts(reader, some).iter_rows(named=True)


def _wording(row: dict[str, Any]) -> Wording:
    return Wording(words_of(row["text"]), words_of(row["question"]))


def _sorted_into_texts(
    readers: Sequence[Reader], candidates: pl.DataFrame, known: dict[str, Texts]
) -> dict[str, dict[int, Text]]:
    """By engine and form."""
    text_of = defaultdict[str, dict[int, Text]](dict)
    for row in _with_texts(readers, candidates):
        quote = " ".join(row["start"].split())
        quote = quote if len(quote) <= _QUOTED else quote[: _QUOTED - 1] + "…"
        new = Text(row["engine"], _wording(row), row["text"], quote, row["cites"])
        text_of[new.engine][row["form"]] = known[new.engine].sort_in(new, _ends(row))
    return text_of


def _replies(marks: pl.DataFrame, text_of: dict[int, Text]) -> list[Reply]:
    rows = marks.select("number", "order", "intent_id", "size", "exact", "form").iter_rows()
    return [
        Reply(number, order, intent, size, exact, form, text_of.get(form))
        for number, order, intent, size, exact, form in rows
    ]


def _questions(readers: Sequence[Reader]) -> dict[str, dict[str, str]]:
    """In words, by engine and intent."""
    questions = defaultdict[str, dict[str, str]](dict)
    for reader in readers:
        for engine, intent, question in first_questions(reader).iter_rows():
            questions[engine].setdefault(intent, words_of(question))
    return questions


class _Answers:
    """Each read of the archive is a scan, so answers are first wished for and then fetched together."""

    def __init__(self, readers: Sequence[Reader], marks: pl.DataFrame) -> None:
        self._readers, self._marks = readers, marks
        self._fetched: dict[int, Wording] = {}
        self._wanted: set[int] = set()

    def read(self, replies: Sequence[Reply]) -> list[Wording] | None:
        if absent := {reply.number for reply in replies} - self._fetched.keys():
            self._wanted |= absent
            return None
        return [self._fetched[reply.number] for reply in replies]

    @property
    def wanted(self) -> int:
        return len(self._wanted)

    def fetch_wanted(self) -> None:
        wanted, self._wanted = sorted(self._wanted), set()
        for row in _with_texts(self._readers, self._marks[wanted]):
            self._fetched[row["number"]] = _wording(row)


def _table(marks: pl.DataFrame, listed: list[Reply], settled: dict[Text, Settled]) -> pl.DataFrame:
    by_wave = defaultdict[tuple[Text, str], list[str]](list)
    for reply, wave in zip(listed, marks["wave"].gather([reply.number for reply in listed]), strict=True):
        if reply.text:
            by_wave[reply.text, wave].append(reply.intent)
    rows = [
        (text.id, text.engine, wave, len(intents), len(set(intents)), settled.get(text), text.quote)
        for (text, wave), intents in by_wave.items()
    ]
    return pl.DataFrame(rows, STOCK_REPLIES, orient="row")
