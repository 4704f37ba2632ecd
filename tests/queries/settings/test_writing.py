import os
import stat
import tomllib

import pytest
from driftfloor.queries.errors import BadInput
from driftfloor.queries.settings.reading import read_settings
from driftfloor.queries.settings.writing import set_keys
from hypothesis import given
from hypothesis import strategies as st

BEFORE = """# Für die Größe der Prüfung, und über nichts anderes
[engines.desk]   # ours
url    = "http://127.0.0.1/"
answer = ".old"  # since May
frame = "iframe"

# [engines.later]
# preset = "grok"

[brands.Acme]
"""
AFTER = BEFORE.replace('".old"', """['[role="log"]', ".old"]""").replace('frame = "iframe"', 'busy = ".stop"')
CHANGES = {"answer": ['[role="log"]', ".old"], "frame": None, "busy": [".stop"]}
DESK = ("engines", "desk")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_only_the_keys_change(tmp_path, encoding, line_end):
    path = tmp_path / "study.toml"
    path.write_bytes(BEFORE.replace("\n", line_end).encode(encoding))
    set_keys(path, DESK, CHANGES)
    assert path.read_bytes() == AFTER.replace("\n", line_end).encode(encoding)


@pytest.mark.parametrize(
    "text",
    [
        '[engines.desk]\nurl = "http://127.0.0.1/"',
        '[engines]\ndesk = { url = "http://127.0.0.1/" }\n',
        'engines.desk.url = "http://127.0.0.1/"\n[study]\nseed = 1\n',
        '[engines]\ndesk.url = "http://127.0.0.1/"\nother.preset = "grok"\ndesk.locale = "de"\n',
        '[engines.other]\npreset = "grok"\n[study]\n[engines.desk]\nurl = "http://127.0.0.1/"\n# end',
        '```toml\n[engines.desk]\nurl\xa0=\xa0"http://127.0.0.1/"\n```\n',
    ],
)
def test_any_way_of_writing_the_table(tmp_path, text):
    (path := tmp_path / "study.toml").write_text(text, "utf-8")
    expected = read_settings(path).model_dump()
    expected["engines"]["desk"] |= {"answer": CHANGES["answer"], "busy": [".stop"]}
    set_keys(path, DESK, CHANGES)
    assert read_settings(path).model_dump() == expected


@given(st.lists(st.text(min_size=1).map(lambda text: f"a{text}b"), min_size=2, max_size=3))
def test_a_pages_words_stay_a_value(tmp_path_factory, selectors):
    (path := tmp_path_factory.mktemp("study") / "study.toml").write_text(BEFORE, "utf-8")
    expected = tomllib.loads(BEFORE)
    expected["engines"]["desk"]["remove"] = selectors
    set_keys(path, DESK, {"remove": selectors})
    assert tomllib.loads(path.read_bytes().decode()) == expected


def test_a_change_that_cannot_be_made_leaves_the_file(tmp_path):
    (path := tmp_path / "study.toml").write_text(BEFORE, "utf-8")
    with pytest.raises(BadInput, match="quiet_seconds"):
        set_keys(path, DESK, {"quiet_seconds": 0})
    with pytest.raises(BadInput, match=r"no longer has \[engines.gone\]"):
        set_keys(path, ("engines", "gone"), CHANGES)
    assert [each.read_text("utf-8") for each in tmp_path.iterdir()] == [BEFORE]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_a_link_and_the_files_mode_are_kept(tmp_path):
    (real := tmp_path / "kept.toml").write_text(BEFORE, "utf-8")
    real.chmod(0o600)
    (link := tmp_path / "study.toml").symlink_to(real)
    set_keys(link, DESK, CHANGES)
    assert (real.read_text("utf-8"), stat.S_IMODE(real.stat().st_mode)) == (AFTER, 0o600)
