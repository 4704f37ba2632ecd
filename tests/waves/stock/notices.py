"""Made-up notices. The rule was worked out with these; benchmarks/stock.py has others."""

import json
import string

_PAGE = (
    "<!DOCTYPE html><html><head><title>Origin unreachable | {number}</title><style>"
    + "".join(f".{name} {{{{ margin: auto; color: gray }}}} " for name in string.ascii_lowercase)
    + "</style></head><body><h1>The origin did not respond</h1><p>{day}, {time} UTC</p>"
    + "<p>If you own this site, look at its logs. If you are a visitor, come back in a while.</p>" * 4
    + "<footer>Trace {id}</footer></body></html>"
)
NOTICES = {
    "German": "Du hast dein Kontingent aufgebraucht. Weiter geht es um {time} Uhr.",
    "Japanese": "ただいま混み合っております。{number}分後にもう一度お試しください。",
    "Chinese": "系统繁忙，请稍后再试（编号{id}）",
    "Korean": "요청이 너무 많습니다. {number}초 후에 다시 시도하세요.",
    "Russian": "Не удалось обработать запрос «{question}». Повторите попытку позже.",
    "Arabic": "الخدمة غير متاحة حاليًا، حاول بعد {number} دقيقة",
    "Hindi": "अभी सर्वर व्यस्त है। कृपया {time} के बाद फिर कोशिश करें।",
    "Thai": "ระบบขัดข้องชั่วคราว กรุณาลองใหม่ภายหลัง",
    "Turkish": "{question} sorusu şu anda yanıtlanamıyor. Kayıt: {letters}",
    "Finnish": "Palvelussa on ruuhkaa.",
    "English": "Your allowance is spent until {day} at {time}. Upgrade to keep chatting.",
    "cut echo": "Impossible de traiter « {cut}… » pour le moment, merci de revenir un peu plus tard.",
    "JSON": '{{"id": "{id}", "fault": {{"kind": "saturated", "prompt": {quoted}, "wait": {number}}}}}',
    "HTML": _PAGE,
}


def filled(notice, rng, question):
    return notice.format(
        number=rng.integers(1, 900),
        time=f"{rng.integers(24)}:{rng.integers(60):02}",
        day=rng.choice(["Monday", "Tuesday", "Friday"]),
        id=rng.bytes(8).hex(),
        letters="".join(rng.choice(list(string.ascii_letters), 10)),
        question=question,
        cut=question[:20].lower(),
        quoted=json.dumps(question),
    )
