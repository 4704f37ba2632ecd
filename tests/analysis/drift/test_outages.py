import polars as pl
import pytest

from tests.answers import frame, prose, study_of


@pytest.mark.parametrize("seed", range(2))
def test_a_change_right_after_an_outage_is_set_against_the_healthy_waves(tmp_path, seed):
    def answer(rng, wave, intent, engine):
        words = prose(rng, intent).split()
        return " ".join(words[: int(len(words) * rng.uniform(0.4, 1) * (0.75 if wave == 6 else 1))])

    draws = frame(answer, waves=6, intents=16, seed=seed)
    is_lost = (pl.col("wave") == "w5") & (pl.row_index().shuffle(seed) % 5 < 2)
    last = study_of(tmp_path, draws.filter(~is_lost)).analyze().verdicts.row(-1, named=True)
    assert (last["verdict"], last["onset_wave"]) == ("changed", "w6")
