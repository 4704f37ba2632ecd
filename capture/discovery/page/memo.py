"""Remembering what was worked out about a snapshot or an element, for as long as that lives."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

Subject = TypeVar("Subject")
Fact = TypeVar("Fact")


def remembered(work_out: Callable[[Subject], Fact]) -> Callable[[Subject], Fact]:
    """As functools.cache, which would keep every page of every repair until the process ends."""
    facts: WeakKeyDictionary[Subject, Fact] = WeakKeyDictionary()

    @wraps(work_out)
    def recall(subject: Subject) -> Fact:
        if subject not in facts:
            facts[subject] = work_out(subject)
        return facts[subject]

    return recall
