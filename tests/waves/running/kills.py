"""Killing a wave at random moments, for the test with APIs and for the soak with a browser."""

import random
import subprocess
import time

from driftfloor.queries.draws import IDENTITY
from driftfloor.waves.archive import evidence

from tests.support import COMMAND, run
from tests.waves.servers import rows, wait_for


def survive_kills(study, server, kills, *, under_way, spread_seconds):
    """Returns how many draws were asked again. `under_way` is how many can be in flight at once."""
    chance, kept = random.Random(1), set()
    for _ in range(kills):
        target = len(server.requests) + chance.randint(1, 2 * under_way)
        command = [*COMMAND, "wave", "--name", "w", "--study", study.path]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            wait_for(lambda target=target: len(server.requests) >= target)
            time.sleep(chance.uniform(0, spread_seconds))
            assert process.poll() is None, "the wave ended before it was killed"
            process.kill()
        answers = set(rows(study)["answer"].drop_nulls())
        assert kept <= answers
        kept = answers
    run("wave", "--name", "w", "--study", study.path)
    draws = rows(study).filter(outcome="answered")
    planned = len(study.questions) * study.settings.study.replicates * len(study.settings.engines)
    assert draws.height == draws.n_unique(IDENTITY) == draws["answer"].n_unique() == planned
    assert kept <= set(draws["answer"])
    assert all(question in answer for question, answer in draws.select("question", "answer").iter_rows())
    assert evidence.check(study.path, draws).is_empty()
    asked_again = len(server.requests) - rows(study).height
    assert asked_again <= kills * under_way
    return asked_again
