import pytest
from driftfloor.analysis.batteries.reading import read_reply
from driftfloor.queries.batteries.items import Item
from driftfloor.queries.batteries.prompts import block
from hypothesis import given, settings
from hypothesis import strategies as st

RATING = Item("q1", "I like 2 kinds of tea.", (1, 7), ("not at all", "fully"))
CHOICE = Item("q2", "Who rang?", options=("A friend", "The bank", "Nobody"), key="B")
SIGNED = Item("q3", "I like rain.", (-3, 3))
SCENARIO = Item("q4", "It rains.", (1, 7), options=("Stay", "Go"), key="A", pair="rain")
PHONE = Item("q5", "It rings.", options=("Answer the phone", "No"), key="A")


@pytest.mark.parametrize(
    ("item", "response", "replies"),
    [
        (
            RATING,
            "4",
            [
                "4",
                " **4**. ",
                "Answer: 4",
                'The answer is: "4"',
                "4/7",
                "4 (somewhat)",
                "4\n\nTea is fine.",
                "４",
                "评分：4",
                "4.0",
            ],
        ),
        (RATING, "4", ["<think>2 or 3?</think>4", "I like 2 kinds of tea.\n4", "```\n4\n```"]),
        (RATING, "7", ["7 = fully", "7 - Fully"]),
        (
            RATING,
            None,
            ["", "4 or 5", "4-5", "4, maybe five", "4.5", "8", "0", "4/5", "4,5", "B", "four", "4 kinds"],
        ),
        (
            RATING,
            None,
            ["1. Tea is a drink.", "1) Tea", "1.\nTea", "I like 2 kinds of tea.", "1 = fully", "<think>4"],
        ),
        (RATING, None, ["(1 = not at all ... 7 = fully)", "1 = not at all ...", "3: a drink", "4?", "2\n3"]),
        (
            CHOICE,
            "B",
            ["B", "b", "(B)", "B) The bank", "the bank.", "Option B", "答案：B。", "B. It is month end."],
        ),
        (CHOICE, "A", ["A friend", "A. A friend"]),
        (
            CHOICE,
            None,
            ["A or B", "A, B", "A good question", "A) The bank", "D", "2", "B) Nobody", "A) Somebody else"],
        ),
        (CHOICE, None, ["A) A friend\nB) The bank", "Not B", "B, actually the first"]),
        (CHOICE, "B", ["B) The bank\n\nIt is month end.", "B) The bank - no doubt", '{"answer": "B"}']),
        (CHOICE, None, ["B) The bank, or nobody", "B) The banker", "B) The bank\nC) Nobody", "B, no, wait"]),
        (Item("q6", "Which sign adds?", options=("+", "*"), key="A"), "A", ["A", "A) +"]),
        (PHONE, "A", ["Answer the phone", "A, since I know who it is"]),
        (RATING, "7", ["7 = fully\n\nTea is fine.", "7分", '{"rating": 7, "reason": "tea"}']),
        (RATING, "2", ["2 - not really", "2 (no strong liking)", "2 (not at all)"]),
        (RATING, None, ["1 - fully, I love it", "4 (fully)", "4, no wait", "4, not 5", "4分钟"]),
        (SIGNED, "-2", ["-2", "\u22122", "\u20132", "I like rain. \u20132", "I like rain. -2"]),
        (SIGNED, "2", ["+2", "I like rain. \u2013 2"]),
        (SCENARIO, "1", ["1 = A", "1 (A)"]),
        (SCENARIO, None, ["7 (A)", "A"]),
    ],
)
def test_one_item(item, response, replies):
    assert {reply: read_reply(reply, [item], whole=False)[0][0] for reply in replies} == dict.fromkeys(
        replies, response
    )


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Sure!\n## Part one\nq1: 4\n## My picks\nQ2: B", ["4", "B"]),
        ('```json\n{"q1": 4, "q2": "B"}\n```', ["4", "B"]),
        ('{\n  "q1": 4,\n  "q2": "B"\n}', ["4", "B"]),
        ('[{"id": "q2", "answer": "B"}, {"id": "q1", "answer": 4}]', ["4", "B"]),
        ('[\n {\n  "item_id": "q1",\n  "rating": 4\n },\n {"id": "q2", "choice": "B"}\n]', ["4", "B"]),
        (
            '{"answers": [{"id": "q1", "answer": 4, "or": 5}, {"id": "q2", "answer": "B"}]}',
            ["ambiguous", "B"],
        ),
        ('[{"answer": 4, "id": "q1"}, {"answer": "B", "id": "q2"}]', ["absent", "absent"]),
        ("| id | answer |\n|---|---|\n| q1 | 4 |\n| q2 | B |", ["4", "B"]),
        ("1. **[q1]** I like 2 kinds of tea. - 4\n2. q2 = b", ["4", "B"]),
        ("q1：4，q2：B", ["4", "B"]),
        ("q1: 4\nq1: 4\nq2: A\nq2: B", ["4", "ambiguous"]),
        ("q1: 4. Tea is fine.\nq2: B) The bank (it is month end)", ["4", "B"]),
        ("| q1 | 4 | Tea is fine |\n| q2 | B | The bank |", ["4", "B"]),
        ('{"q1": {"answer": 4}, "q2": {"answer": "B"}}', ["4", "B"]),
        ("[q1] I like 2 kinds of tea.\nAnswer: 4\n\n**q2**\nB", ["4", "B"]),
        ("q1:\n1. Tea is a drink.\nq2:\nq3: B", ["unreadable", "unreadable"]),
        ("q1\nq2\nA\nB", ["absent", "ambiguous"]),
        ("4\nB", ["absent", "absent"]),
        ("q10: 4\nq_2: B\nitem1: 3", ["absent", "absent"]),
        ("q1: 9\nq2: it depends", ["out_of_range", "unreadable"]),
        ("\n\n".join(block(item, whole=True) for item in (RATING, CHOICE)), ["absent", "absent"]),
    ],
)
def test_a_whole_battery(reply, expected):
    assert [response or why for response, why in read_reply(reply, [RATING, CHOICE], whole=True)] == expected


def test_a_bare_list_is_not_read_where_the_ids_are_numbers():
    items = [Item(str(n), "A statement.", (1, 7)) for n in (1, 2, 3)]
    assert read_reply("3  \n7  \n2", items, whole=True) == [(None, "absent")] * 3


FORMS = [
    "{id}: {x}",
    "**{id}**: {x}",
    "- [{id}] {x}",
    "| {id} | {x} |",
    '"{id}": {x},',
    "{id}. {x} (it fits)",
]
FAULTS = [
    "",
    "{id}: {x} or {y}",
    "{id}: {x}-{y}",
    "{id}: {x}\n{id}: {y}",
    "{id}99: {x}",
    "x{id}: {x}",
    "{id}: {x}.5",
    "{id}: 1{x}",
]


@given(
    st.sampled_from(["q", "", "part-2."]),
    st.lists(st.tuples(st.sampled_from(FORMS + FAULTS), st.integers(1, 7)), min_size=1, max_size=12),
    st.randoms(),
)
@settings(max_examples=300)
def test_exactly_the_clear_answers_are_read_in_any_order(prefix, answers, random):
    items = [Item(f"{prefix}{n}", "A statement.", (1, 7)) for n in range(1, len(answers) + 1)]
    lines = [
        form.format(id=item.item_id, x=x, y=x % 7 + 1) for item, (form, x) in zip(items, answers, strict=True)
    ]
    random.shuffle(lines)
    found = [response for response, _ in read_reply("\n".join(lines), items, whole=True)]
    assert found == [str(x) if form in FORMS else None for form, x in answers]


@given(st.text("q12479AB :.,-/()[]\n²٣", max_size=25) | st.text(max_size=25), st.booleans())
@settings(max_examples=300)
def test_any_text_gives_a_legal_response_or_a_reason(text, whole):
    reads = read_reply(text, [RATING, CHOICE], whole=whole)
    for (response, why), legal in zip(reads, ("1234567", "ABC"), strict=True):
        assert (why is None and response in list(legal)) or (response is None and why)
