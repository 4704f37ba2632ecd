"""How well stock replies are told from answers: python -m benchmarks.stock [real] [planted]

The notices here were written after the rule was fixed, and none was used in making it.
"""

import html
import json
import sys
import tempfile
import uuid
from pathlib import Path

import numpy as np
import polars as pl
from driftfloor.waves.archive.database import Archive
from driftfloor.waves.importing.answer_file import ImportOptions
from driftfloor.waves.importing.answers import prepare
from driftfloor.waves.stock.finding import find_stock_replies

from .pools import RINNA, ROOT, answers, show

_GATEWAY = (
    "<!doctype html><html lang=sv><body data-request={token}><header>Driftstörning {stamp}</header><article>"
    "<h1>Vi når inte servern</h1><p>Felet ligger hos oss och inte i din webbläsare. Våra tekniker har fått "
    "besked och arbetar med saken.</p><blockquote>{escaped}</blockquote><p>Du kan ladda om sidan, gå till "
    "<a href=/>startsidan</a> eller läsa om <a href=/drift>pågående störningar</a>.</p></article>"
    "<style>body {{ font: 16px sans-serif; max-width: 40em }} h1 {{ color: firebrick }}</style>"
    "<footer>Ärende {uuid}</footer></body></html>"
)
NOTICES = {
    "Czech": "Denní příděl je vyčerpán, obnoví se za {number} {unit}.",
    "Romanian": "Cererea „{question}” a expirat ({uuid}).",
    "Danish": "Noget gik galt.",
    "Bulgarian": "Извършва се профилактика до {time} ч.",
    "Georgian": "სერვისი დროებით მიუწვდომელია. კოდი: {token}",
    "Urdu": "بہت زیادہ درخواستیں، {persian} منٹ بعد کوشش کریں۔",
    "Indonesian": "> {question}\n\nMaaf, kredit Anda sudah habis.",
    "Tagalog": "{stamp} Abala ang sistema sa ngayon, pakisubukang muli mamaya.",
    "Amharic": "ይቅርታ፣ አገልግሎቱ ለጊዜው ተቋርጧል።",
    "Bengali": "সীমা শেষ হয়েছে। {number} মিনিট পরে আবার চেষ্টা করুন।",
    "Chinese": "网络异常，请重试",
    "Korean": "'{question}' 처리 중 오류가 발생했습니다 ({time})",
    "English": "You have {number} seconds to wait before you can ask for more on the free plan.",
    "Java": "java.net.SocketTimeoutException: Read timed out at Client.send(Client.java:{number})",
    "JSON": '{{"ok": false, "query": {quoted}, "errors": [{{"ref": "{uuid}", "why": "no backend"}}]}}',
    "HTML": _GATEWAY,
}
SHAPES = {
    "10% of a later wave": (20, (0, 0, 0.1)),
    "90% of a later wave": (20, (0, 0, 0.9)),
    "30% of the only wave": (20, (0.3,)),
    "all of the only wave": (20, (1,)),
    "five questions, 20%, and later 4%": (5, (0, 0.2, 0.04)),
}
"""Questions, and the notice's share of each wave."""
REPLICATES = 5


def filled(notice: str, rng: np.random.Generator, question: str) -> str:
    number, time = int(rng.integers(1, 60)), f"{rng.integers(24):02}:{rng.integers(60):02}"
    return notice.format(
        number=number,
        persian="".join(chr(ord("۰") + int(digit)) for digit in str(number)),
        unit=rng.choice(["minut", "hodiny", "sekund"]),
        time=time,
        stamp=f"2026-03-{rng.integers(10, 29)}T{time}:00Z",
        uuid=uuid.UUID(bytes=rng.bytes(16)),
        token="".join(rng.choice(list("abcdefghijkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ23456789"), 12)),
        question=question,
        quoted=json.dumps(question),
        escaped=html.escape(question),
    )


def held_rows(draws: pl.DataFrame) -> list[int]:
    with tempfile.TemporaryDirectory() as folder:
        archive = Archive(Path(folder))
        archive.add_draws(draws)
        with archive.read() as reader:
            return find_stock_replies([reader], []).held["row"].to_list()


def planted_study(
    pool: pl.DataFrame, notice: str, intents: int, shares: tuple[float, ...], rng: np.random.Generator
) -> pl.DataFrame:
    """Resamples the pool. The column `detail` says which draws were given the notice."""
    cells, rows = pool.partition_by("intent_id"), []
    for number in rng.permutation(len(cells))[:intents]:
        for wave, share in enumerate(shares):
            for replicate, row in enumerate(cells[number].sample(REPLICATES, seed=wave).to_dicts()):
                row |= {"wave": f"w{wave}", "replicate": replicate, "captured_at": None, "detail": None}
                if rng.random() < share:
                    row |= {
                        "answer": filled(notice, rng, row["question"]),
                        "citations": [],
                        "detail": "notice",
                    }
                rows.append(row)
    return pl.DataFrame(rows, pool.schema).sort("wave", maintain_order=True)


def planted() -> None:
    rng = np.random.default_rng(0)
    pools = [answers("geo_probe"), answers("pfgen_ja", RINNA), answers("novelty_bench")]
    table, missed = [], []
    for shape, (intents, shares) in SHAPES.items():
        notices = caught = wrong = 0
        for name, notice in NOTICES.items():
            # One archive holds a study of each pool, as an engine of its own.
            draws = pl.concat(
                planted_study(pool, notice, intents, shares, rng).with_columns(engine=pl.lit(str(number)))
                for number, pool in enumerate(pools)
            )
            is_notice = draws["detail"].is_not_null()
            held = is_notice.gather(held_rows(draws))
            notices, caught, wrong = notices + is_notice.sum(), caught + held.sum(), wrong + (~held).sum()
            if held.sum() < is_notice.sum():
                missed.append(f"{shape}, {name}: {is_notice.sum() - held.sum()} of {is_notice.sum()}")
        table.append({"Notices in": shape, "Planted": notices, "Held": caught, "Answers held": wrong})
    show("Planted notices", table)
    print("\nMissed:", *missed, sep="\n")


def real() -> None:
    table = []
    for file in [
        *sorted((ROOT.parent / "shared/data").glob("*/*.csv.gz")),
        ROOT / "tests/data/local_model.csv",
    ]:
        draws = prepare([file], ImportOptions(), None).draws
        answered = draws.filter(outcome="answered").height
        table.append({"Set": file.name, "Answers": answered, "Held": len(held_rows(draws))})
    show("Real answers", table)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["real", "planted"]:
        {"real": real, "planted": planted}[part]()
