import pytest
from driftfloor.monitor import Study
from driftfloor.queries.batteries.items import Item, read_items
from driftfloor.queries.batteries.personas import Persona, read_personas
from driftfloor.queries.errors import BadInput
from driftfloor.queries.settings.batteries import Battery

HEADER = "item_id,text,scale,min,max,reversed,option_a,option_b,key,pair\n"


def test_items_as_a_spreadsheet_saves_them(tmp_path):
    text = (
        'Mine\r\nItem ID;Text;Min;Max;Reversed;Notes\r\nq1;"Café\r\nor tea ";-3,0;3E+00;TRUE;x\r\n;;;;;\r\n'
    )
    (tmp_path / "items.csv").write_text(text, "utf-16", newline="")
    [item] = read_items(tmp_path / "items.csv")
    assert item == Item("q1", "Café\nor tea", (-3, 3), reversed=True)
    assert item.keyed("-3") == (3, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item_id,text,min,max,reverced\nq1,T,1,7,yes", "'reverced' is not known"),
        (HEADER + "q1,T,worry,1,7\nq2,U,Worry,1,7", "line 3: 'Worry' is also spelt"),
        (HEADER, "has 0 items"),
        (HEADER + "q 1,T,,1,7", "line 2: an item_id"),
        (HEADER + "q1,T,,1,7\nQ1,U,,1,7", "line 3: Q1 is already listed"),
        (HEADER + "q1,T,,7,1", "line 2: min is '7'"),
        (HEADER + "q1,T,,1,7,perhaps", "reversed is 'perhaps'"),
        (HEADER + "q1,T", "give min and max"),
        (HEADER + "q1,T,,,,,Yes,No,C", "A to B"),
        (HEADER + "q1,T,s,1,7\nq2,U,s,1,5", "line 3: q2 has another range"),
        (HEADER + "q1,T,,1,7,,,,,p", "the pair p has no scenario"),
    ],
)
def test_a_bad_item_is_named(tmp_path, text, message):
    header, *rows = text.splitlines()
    rows = [row + "," * (header.count(",") - row.count(",")) for row in rows]
    (tmp_path / "items.csv").write_text("\n".join([header, *rows]))
    with pytest.raises(BadInput, match=message):
        read_items(tmp_path / "items.csv")


@pytest.mark.parametrize(
    "text",
    [
        "---\ntarget: calm\n---\n",
        '\ufeff\r\n--- \r\nTarget: "calm" # mine\r\n...\r\n\r\n',
        "+++\ntarget = 'calm'\n+++\n",
    ],
)
def test_front_matter_is_kept_apart(tmp_path, text):
    (tmp_path / "pilot.md").write_bytes(f"{text}You steer.\n\n---\n\nYou rest.".encode())
    persona = read_personas(tmp_path)["pilot"]
    assert (persona.biography, persona.target) == ("You steer.\n\n---\n\nYou rest.", "calm")


def test_a_persona_needs_no_front_matter(tmp_path):
    (tmp_path / "pilot.md").write_text("You\xa0steer. \nYou rest.", "utf-8")
    (tmp_path / "README.md").write_text("One file for each persona.")
    assert read_personas(tmp_path) == {"pilot": Persona("You steer.\nYou rest.", "", None)}


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("personas/proofreader.md", "\n---\n", "\n", "is not closed"),
        ("personas/proofreader.md", "---\ntarget", "# Title\n---\ntarget", "would be sent"),
        (
            "personas/proofreader.md",
            "---\ntarget: worried-private",
            "# Title\n---\nworry: 6",
            "would be sent",
        ),
        (
            "personas/proofreader.md",
            "You read",
            "origin: invented and model-written\nYou read",
            "repeats 'origin",
        ),
        ("personas/proofreader.md", "worried-private", "anxious", "no category 'anxious'"),
        ("personas/proofreader.md", "target: ", "target:\n  - ", "one target"),
        ("personas/proofreader.md", "origin:", "target:", "one target"),
        ("study.toml", "worry = {", "wory = {", "the scale 'wory'"),
        ("study.toml", "sd = 1.2", "sd = 0", "an sd above 0"),
        ("study.toml", "worry < 4", "worry below 4", "not a threshold"),
        ("study.toml", "personas = ", "persona = ", "Did you mean personas"),
        ("study.toml", 'ask = "whole"', 'engines = "other"', "the engine 'other'"),
        ("study.toml", "outlook.csv", "gone.csv", "gone.csv cannot be read"),
    ],
)
def test_a_bad_edit_of_the_example_is_named(tmp_path, file, old, new, message):
    study = Study.init(tmp_path, battery=True)
    (tmp_path / file).write_text((tmp_path / file).read_text("utf-8").replace(old, new, 1), "utf-8")
    with pytest.raises(BadInput, match=message):
        _ = study.questions


def test_statements_and_scenarios_never_share_a_prompt(tmp_path):
    study = Study.init(tmp_path, battery=True)
    settings = tmp_path / "study.toml"
    settings.write_text(settings.read_text("utf-8").replace("item-by-item", "whole"), "utf-8")
    prompts = study.folder.forms["conduct"].prompts
    assert len(prompts) == 8
    assert all(("[s1-" in text) != ("[d1-" in text) for text in prompts.values())


def test_the_first_category_that_fits_applies():
    battery = Battery(categories={"high": ["x >= 0.3"], "low": ["x < 0.1"], "never": ["x > 1"]})
    assert [battery.category({"x": x}) for x in (0.7 - 0.4, 2, 0.1, 0)] == ["high", "high", "other", "low"]
    assert battery.category({}) is None
