"""Choosing the selector for `answer`."""

from ..page import names
from ..page.passages import is_markdown
from ..page.selectors import Purpose, Selector, candidates
from ..page.snapshots import lies_in
from ..page.traits import ElementForm
from .anatomy import Anatomy
from .doubt import CannotTell
from .reading import SnapshotReader
from .removals import Removals

ANSWER = Purpose(names.ANSWERING, (ElementForm.HAS_PROSE,))
# On the scale of traits.py:
REMOVAL_COST = 1.0  # besides the cost of its selector; the next reply may bring extras that these did not
NARROWING_COST = 0.4  # for each level below the turn; a table or code may come in a wrapper of its own
SPLITTING_COST = 3.0  # it matches block by block, and so would miss a block of another kind
REUSE_COST = 2.0  # it was there before the question, and may be the list of all turns
ECHO_COST = 5.0  # it matches the user's turn too, which the driver then has to tell by its text
MOST_LEVELS_COUNTED = 5


def find_reader(anatomies: list[Anatomy], left_out: list[Selector]) -> tuple[Selector, list[Selector]]:
    """The best `answer`, and what it needs in `remove` besides what is left out already."""
    first = max(anatomies, key=lambda anatomy: len(anatomy.answer))
    earlier = first.recording.before.by_number
    # The next reply may take more turns, or follow more greetings.
    unplaced = [each for each in first.conversation.children if each.number not in earlier]
    targets = [each for each in first.core.element.lineage if first.conversation.holds(each)]
    targets = [each for each in targets if not is_markdown(each) or each in first.turns]
    removals, tried = Removals(anatomies), set()
    best: tuple[float, Selector, list[Selector]] | None = None
    for selector in candidates(targets, ANSWER, unplaced):
        if best and selector.cost >= best[0]:
            break
        if not any(map(selector.fits, first.answer[-1].element.lineage)):  # a quick first test
            continue
        # Of the selectors that match the same elements, the first is the cheapest.
        matches = tuple(element for each in anatomies for element in selector.matches(each.recording.final))
        if matches in tried:
            continue
        tried.add(matches)
        reader = SnapshotReader([selector], left_out)
        if any(reader.misses(each) or _takes_in_the_page(reader, each) for each in anatomies):
            continue
        cost = selector.cost + max(_risk(selector, reader, each) for each in anatomies)
        if (best and cost >= best[0]) or (remove := removals.needed_by(reader)) is None:
            continue
        cost += sum(REMOVAL_COST + each.cost for each in remove)
        if not best or cost < best[0]:
            best = cost, selector, remove
    if not best:
        raise CannotTell(
            "answer",
            f'The reply ("{first.core.opening}") cannot be told from what is around it by any selector '
            "that would last.",
        )
    return best[1], best[2]


def _takes_in_the_page(reader: SnapshotReader, anatomy: Anatomy) -> bool:
    recording = anatomy.recording
    box, blocks = recording.box_in(recording.final), reader.blocks(recording, recording.final)
    if any(not anatomy.conversation.holds(each) for each in blocks) or (box and lies_in(box, blocks)):
        return True
    # The list of all turns would be read as a reply as soon as it showed the question.
    return (
        bool(anatomy.echoes)
        and anatomy.conversation in blocks
        and anatomy.conversation.number in recording.before.by_number
        and any(not is_markdown(turn) for turn in anatomy.turns)
    )


def _risk(selector: Selector, reader: SnapshotReader, anatomy: Anatomy) -> float:
    final = anatomy.recording.final
    blocks = reader.blocks(anatomy.recording, final)
    levels = max(len(block.below(anatomy.conversation)) - 1 for block in blocks)
    risk = NARROWING_COST * min(max(levels, 0), MOST_LEVELS_COUNTED)
    if len(blocks) > len(anatomy.turns):
        risk += SPLITTING_COST
    if any(block.number in anatomy.recording.before.by_number for block in blocks):
        risk += REUSE_COST
    if any(lies_in(each.element, selector.matches(final)) for each in anatomy.echoes[:1]):
        risk += ECHO_COST
    return risk
