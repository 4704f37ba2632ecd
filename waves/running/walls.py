"""Telling a wall that one question brings on from one that stands before the whole engine.

A wall is the question's own when it comes twice for that question, and the engine answers another in between.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

from ...queries.questions import Question

WALLS_IN_A_ROW = 2  # one more question shows whether the engine is shut; a third would be hammering
MOST_WALLS = 5  # in one run; a wall that keeps coming back for different questions is a real one


class Wall(Enum):
    OF_THE_QUESTION = auto()
    OF_THE_ENGINE = auto()
    UNCLEAR = auto()


@dataclass
class Walls:
    """What one engine's draws in a wave have shown so far."""

    suspects: set[Question] = field(default_factory=set)  # met a wall, and nothing was answered since
    control: Question | None = None  # the last that was answered
    own: set[Question] = field(default_factory=set)
    _singled_out: set[Question] = field(default_factory=set)  # met a wall, and another was answered since
    _in_a_row: int = 0
    _met: int = 0

    @property
    def is_unexplained(self) -> bool:
        """Whether the last draw of this run met a wall that may be the engine's."""
        return self._in_a_row > 0

    def begin_again(self) -> None:
        """After the engine was stopped, and has rested."""
        self._in_a_row = self._met = 0

    def answered(self, question: Question) -> None:
        self._singled_out = (self._singled_out | self.suspects) - {question}
        self.own.discard(question)
        self.suspects, self.control, self._in_a_row = set(), question, 0

    def met(self, question: Question, *, is_certain: bool) -> Wall:
        """`is_certain` if it looks like the engine's, as a challenge does. No second question tests that."""
        if question in self.own or (question in self._singled_out and not self._in_a_row):
            self.own.add(question)
            return Wall.OF_THE_QUESTION
        self.suspects.add(question)
        self._in_a_row += 1
        self._met += 1
        is_real = is_certain or self._in_a_row >= WALLS_IN_A_ROW or self._met > MOST_WALLS
        return Wall.OF_THE_ENGINE if is_real else Wall.UNCLEAR
