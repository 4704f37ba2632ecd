"""Setting draws aside. A rule is a record in the archive, and so is its undoing: nothing is deleted."""

from .archive import Archive, Reader, Record

Rule = dict[str, str | int]
COLUMNS = ("wave", "engine", "intent_id", "phrasing_id", "replicate", "source")


def in_force(reader: Reader) -> list[Record]:
    undone = {record.key for record in reader.records("exclusion_undone")}
    return [record for record in reader.records("exclusion") if record.key not in undone]


def condition(rule: Rule) -> tuple[str, list[object]]:
    """SQL that is true of the draws which the rule names, and its parameters."""
    named = [column for column in COLUMNS if column in rule]
    return " AND ".join(f"{column} = ?" for column in named), [rule[column] for column in named]


def exclude(archive: Archive, rule: Rule, reason: str) -> int:
    """Returns the number by which the rule can be undone."""
    with archive.read() as reader:
        number = len(reader.records("exclusion")) + 1
    archive.add_record("exclusion", str(number), {"rule": rule, "reason": reason})
    return number
