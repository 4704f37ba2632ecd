"""Knowing a wall, a limit or an error by its wording, its address or its status."""

import re
from urllib.parse import urlsplit

from ..queries.outcomes import Outcome
from .reply import Reading

SHORT_REPLY = 300  # characters; a notice has a sentence or two, and an answer that discusses one has more
QUOTED_CHARACTERS = 200  # of a notice or an error, in the one line that says why a draw failed
PHRASES = {
    Outcome.BLOCKED: (
        r"(please )?(verify|confirm) (that )?you('re| are) (a )?human",
        r"(our systems have detected )?unusual (activity|traffic)( has been detected| detected)?",
        r"verification required|access denied|you have been blocked|checking your browser",
        r"(please )?complete the (captcha|security check)",
    ),
    Outcome.RATE_LIMITED: (
        r"(429:? )?too many (requests|messages)|you('re| are) (making|sending) \w+ too (quickly|fast)",
        r"(you('ve| have) )?(reached|hit|exceeded) (your|the|our) ([\w-]+ ){0,3}(limit|quota)",
        r"(rate|message|usage|daily) limit (reached|exceeded)|quota exceeded",
        r"you('re| are| have been)( being)? rate.limited",
        r"(we('ve| have) )?temporarily limited access|(the )?server is busy",
    ),
    Outcome.LOGIN_REQUIRED: (
        r"sign up and repeat your request|(your )?session (has )?expired",
        r"(please |you (must|need to) )?(sign|log) ?(in|up)( or (sign|log) ?(in|up))? to (continue|keep \w+)",
        r"please (sign|log) ?in( again)?(?=[.!]|$)|(login|sign-in|authentication) required",
    ),
    Outcome.ERROR: (
        r"something (went|seems to have gone) wrong|(i )?encountered an error|there was an error",
        r"an? (unexpected |internal |unknown )?error (has )?occurred|your request couldn't be completed",
        r"failed to fetch|network error|internal server error|service unavailable|error in message stream",
        r"connection (error|lost)",
    ),
}
WORDING = {outcome: "|".join(phrases) for outcome, phrases in PHRASES.items()}
APOLOGY = r"\W*((i'm sorry|sorry|oops|hmm+|uh.oh|error( \d+)?)\W+)*"
# A notice stops after its wording or goes on in a stock way; a sentence about it goes on otherwise.
ENDING = (
    r"(\s*($|[.!,:;…(\n—–-])| (while|when (generating|processing)|please|try|for (today|now|the|this)|of \w+"
    r"|from your|in \d|on our|until|generating|processing|doing what|to your conversations)\b)"
)
ASKS_ABOUT_A_STATUS = re.compile(r"\b(http|status|error|code) [45]\d\d\b")
LOGIN_ADDRESS = re.compile(r"^(auth|accounts|login)\.|/(log|sign)[-_]?in(/|$)", re.I)
ADVICE = {
    Outcome.BLOCKED: "The site shows a challenge or a block",
    Outcome.RATE_LIMITED: "The site limits requests",
    Outcome.LOGIN_REQUIRED: "The site asks for a sign-in",
    Outcome.ERROR: "The site shows an error",
}


def named(outcome: Outcome, sign: str) -> Reading:
    return Reading(outcome, detail=f"{ADVICE[outcome]}: {' '.join(sign.split())[:QUOTED_CHARACTERS]}")


def _plain(text: str) -> str:
    return text.replace("’", "'").replace("\xa0", " ").lower().strip()


def failure_in_reply(text: str, question: str) -> Reading | None:
    """Sites put failures where the answer goes. Only a short reply that opens with one counts."""
    if len(text) > SHORT_REPLY:
        return None
    reply, asked = _plain(text), _plain(question)
    openings = (wording for wording in WORDING.values() if re.match(f"{APOLOGY}({wording}){ENDING}", reply))
    if not (opening := next(openings, None)):
        return None
    is_on_topic = re.search(opening, asked) or ASKS_ABOUT_A_STATUS.search(asked)
    if is_on_topic and "try again" not in reply:
        return None
    # "Something went wrong. You have reached your limit." is a limit.
    return named(next(outcome for outcome, wording in WORDING.items() if re.search(wording, reply)), text)


def failure_in_notices(notices: list[str]) -> Reading | None:
    for outcome, wording in WORDING.items():
        for notice in notices:
            if found := re.search(wording, _plain(notice)):
                return named(outcome, found[0])  # the rest of a dialog can name the account
    return None


def is_challenge_page(url: str, title: str) -> bool:
    """Google's and Cloudflare's."""
    return urlsplit(url).path.startswith("/sorry/") or title.startswith(
        ("Just a moment", "Attention Required")
    )


def failure_in_address(url: str, title: str) -> Reading | None:
    """For a page that offers neither a prompt box nor an answer."""
    parts = urlsplit(url)
    place = f"{parts.hostname}{parts.path}"
    if is_challenge_page(url, title):
        return named(Outcome.BLOCKED, place)
    return named(Outcome.LOGIN_REQUIRED, place) if LOGIN_ADDRESS.search(place) else None


def failure_in_status(status: int) -> Reading | None:
    outcomes = {401: Outcome.LOGIN_REQUIRED, 403: Outcome.BLOCKED, 429: Outcome.RATE_LIMITED}
    return named(outcomes.get(status, Outcome.ERROR), f"HTTP {status}") if status >= 400 else None
