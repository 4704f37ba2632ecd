from dataclasses import dataclass

import polars as pl
import pytest
from driftfloor.analysis.rows import Interval, interval_columns, rows_of, table_of
from driftfloor.analysis.verdict import Verdict
from driftfloor.queries.settings.study import Channel
from hypothesis import given
from hypothesis import strategies as st


@dataclass
class Row:
    name: str
    verdict: Verdict | None
    provisional: bool
    change: Interval | None
    effect: dict[Channel, Interval]


SCHEMA = pl.Schema(
    {"name": pl.String, "verdict": pl.String, "provisional": pl.Int8}
    | interval_columns("change", "effect_text", "effect_domains")
)
figures = st.floats(-1, 1)
intervals = st.builds(Interval, figures, st.none() | figures, st.none() | figures)
effects = st.dictionaries(st.sampled_from([Channel.TEXT, Channel.DOMAINS]), intervals)
rows = st.builds(
    Row, st.text(), st.none() | st.sampled_from(Verdict), st.booleans(), st.none() | intervals, effects
)


@given(st.lists(rows, max_size=4))
def test_rows_come_back_from_their_table(some):
    assert rows_of(table_of(some, SCHEMA), Row) == some


def test_a_field_without_a_column_is_an_error():
    with pytest.raises(ValueError, match="effect_brands"):
        table_of([Row("a", None, False, None, {Channel.BRANDS: Interval(0.5)})], SCHEMA)
