"""What a study looks for in answers: brands and facts."""

from typing import Self

import polars as pl
from pydantic import Field, model_validator

from .section import Section, Texts


class Brand(Section):
    own: bool = False  # the study's subject, which is tested by itself and raises alerts
    aliases: Texts = Field(default=[])
    domains: Texts = Field(default=[])
    ignore: Texts = Field(default=[])  # phrases in which the name is not the brand: "next Monday"


class Fact(Section):
    """Holds in an answer that has one of `contains` or `pattern`, and none of the `lacks` ones."""

    intents: Texts = Field(min_length=1)
    contains: Texts = Field(default=[])
    pattern: str | None = None
    lacks: Texts = Field(default=[])
    lacks_pattern: str | None = None

    @model_validator(mode="after")
    def _can_be_checked(self) -> Self:
        if not (self.contains or self.pattern or self.lacks or self.lacks_pattern):
            raise ValueError("a fact needs contains, pattern, lacks or lacks_pattern")
        for pattern in filter(None, (self.pattern, self.lacks_pattern)):
            try:
                pl.Series([""]).str.contains(pattern)
            except pl.exceptions.ComputeError:
                raise ValueError(
                    f"{pattern!r} is not a valid regular expression. Close each bracket or put a backslash "
                    "before it, and do without look-around and back-references"
                ) from None
        return self
