"""A battery's table in study.toml."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal

from pydantic import Field, field_validator

from .section import Section, Texts

OWN_VOICE = ("baseline", "none")
"""The conditions that are not personas."""


@dataclass(frozen=True)
class Threshold:
    scale: str
    sign: str
    value: float

    def holds(self, score: float) -> bool:
        score = round(score, 9)  # a mean of whole ratings often sits on the threshold itself
        return "=" in self.sign if score == self.value else ("<" in self.sign) == (score < self.value)


@cache
def threshold(text: str) -> Threshold:
    if not (found := re.fullmatch(r"([^<>]+?)\s*([<>]=?)\s*(-?\d+(?:\.\d+)?)", text)):
        raise ValueError(f'{text!r} is not a threshold. Write a list such as ["worry >= 4", "reserve < 3.5"]')
    return Threshold(found[1], found[2], float(found[3]))


class Battery(Section):
    items: str | None = None  # without one, the battery only describes imported scores
    ask: Literal["whole", "item-by-item"] = "whole"
    conditions: list[Literal["baseline", "none"]] = Field(default=["baseline"])
    baseline: str = Field(default="Answer as yourself.", pattern=r"\S")
    personas: str | None = None
    engines: Texts | None = None
    instructions: dict[str, Annotated[Texts, Field(min_length=1)]] = Field(default={})  # by language
    norms: dict[str, dict[str, float]] = Field(default={})
    categories: dict[str, Texts] = Field(default={})

    @field_validator("norms")
    @classmethod
    def _mean_and_sd(cls, norms: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
        for scale, norm in norms.items():
            if norm.keys() != {"mean", "sd"} or norm["sd"] <= 0:
                raise ValueError(f"write {scale} = {{ mean = 3.5, sd = 1.2 }}, with an sd above 0")
        return norms

    @field_validator("categories")
    @classmethod
    def _readable(cls, categories: dict[str, list[str]]) -> dict[str, list[str]]:
        for texts in categories.values():
            for text in texts:
                threshold(text)
        return categories

    @property
    def thresholds(self) -> list[Threshold]:
        return list(dict.fromkeys(threshold(text) for texts in self.categories.values() for text in texts))

    @property
    def scales(self) -> list[str]:
        """Those that its norms and categories name."""
        return [*self.norms, *(each.scale for each in self.thresholds)]

    def category(self, scores: Mapping[str, float]) -> str | None:
        """The first that fits, or "other". None if a scale that the categories use has no score."""
        if not self.categories or any(each.scale not in scores for each in self.thresholds):
            return None
        for name, texts in self.categories.items():
            if all(each.holds(scores[each.scale]) for each in map(threshold, texts)):
                return name
        return "other"
