"""What an API's error means: which outcome it is, whether to ask again, and when."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from ...queries.outcomes import Outcome
from ..reply import Reading

QUOTED_CHARACTERS = 300  # enough for a vendor's message, and not for a proxy's error page
LONGEST_CREDIBLE_WAIT_SECONDS = (
    30 * 86400
)  # no quota runs longer than a month, so more than this is a server's slip

# An error can quote the question, so none of these is a phrase that a question would hold.
_SPENT = re.compile(
    r"insufficient_quota|billing_error|Your credit balance is too low|PerDay|enforced_spend_limit_reached"
    r"|reached your specified (workspace )?API usage limits|used all available credits"
    r"|used all of the searches"
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|authentication_error|Incorrect API key")
_FILTERED = re.compile(r'content_filter|flagged_input|"code":\s*"(invalid_prompt|bio_policy)"')
_THROTTLED = re.compile(r'rate_limit|RESOURCE_EXHAUSTED|too_many_requests|"code":\s*"?429')


def refusal(status: int, text: str) -> Reading:
    """Reads an error, which can also come under HTTP 200."""
    if status == 402 or _SPENT.search(text):
        outcome = Outcome.RATE_LIMITED
    elif status == 401 or _BAD_KEY.search(text):
        outcome = Outcome.LOGIN_REQUIRED
    elif status in (200, 400, 403) and _FILTERED.search(text):
        outcome = Outcome.NO_ANSWER  # about this one question, so the engine is not stopped
    elif status == 403:
        outcome = Outcome.BLOCKED
    elif status == 429 or _THROTTLED.search(text):
        outcome = Outcome.RATE_LIMITED
    else:
        outcome = Outcome.TIMED_OUT if status in (408, 504) else Outcome.ERROR
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        error = json.loads(text)["error"]
        text = error if isinstance(error, str) else str(error["message"])
    return Reading(outcome, detail=f"HTTP {status}: {' '.join(text.split())[:QUOTED_CHARACTERS]}")


def wants_max_completion_tokens(status: int, text: str) -> bool:
    """Some of OpenAI's models refuse `max_tokens`, and name the key that has taken its place."""
    return status == 400 and "max_completion_tokens" in text


def is_final(status: int, text: str) -> bool:
    """Whether every further request would fail too: the money is spent, or the address or model is wrong."""
    return status in (402, 404) or 300 <= status < 400 or bool(_SPENT.search(text))


def may_retry(status: int, headers: Mapping[str, str]) -> bool:
    if (advice := headers.get("x-should-retry")) in ("true", "false"):
        return advice == "true"
    return status in (408, 409, 429) or status >= 500


def retry_after_seconds(headers: Mapping[str, str], text: str = "") -> float | None:
    after = headers.get("retry-after", "")
    in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', text)
    for read in (
        lambda: float(headers.get("retry-after-ms", "")) / 1000,
        lambda: float(after),
        lambda: (parsedate_to_datetime(after) - datetime.now(UTC)).total_seconds(),
        lambda: float(in_body[1] if in_body else ""),
    ):
        with suppress(ValueError, TypeError, OverflowError):
            if math.isfinite(seconds := read()):
                return min(max(seconds, 0), LONGEST_CREDIBLE_WAIT_SECONDS)
    return None
