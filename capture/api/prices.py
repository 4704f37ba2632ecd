"""What an attempt cost. Prices move, so we keep none: they come from the reply, the user or genai-prices."""

from datetime import datetime
from typing import NamedTuple

from ...queries.draws import PriceBasis
from .presets import Api
from .usage import Usage


class Price(NamedTuple):
    dollars: float
    basis: PriceBasis


def price_of(usage: Usage, api: Api, at: datetime, *, was_served: bool) -> Price | None:
    """`was_served` is false for a request that was turned away or never answered."""
    if usage.dollars is not None:
        return Price(usage.dollars, PriceBasis.REPORTED)
    if api.dollars_per_draw is not None:
        requests = (usage.searches or 1) if api.is_search_vendor else 1
        return Price(api.dollars_per_draw * requests, PriceBasis.STATED) if was_served else None
    listed = _by_price_list(usage, api, at)
    return None if listed is None else Price(listed, PriceBasis.LISTED)


def _by_price_list(usage: Usage, api: Api, at: datetime) -> float | None:
    """From the prices that come with the library, as they stood at the time. It fetches nothing."""
    if api.price_list is None or usage.input_tokens is None or usage.output_tokens is None:
        return None
    import genai_prices  # here, since it takes a quarter of a second

    used = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens or 0,
        cache_write_tokens=usage.cache_write_tokens or 0,
        web_searches=usage.searches or 0,
    )
    try:
        priced = genai_prices.calc_price(
            used,
            str(usage.model or api.model),
            provider_id=api.price_list,
            genai_request_timestamp=at,
            price_context={"service_tier": str(usage.service_tier)} if usage.service_tier else None,
        )
    except (LookupError, ValueError):  # it does not know the model, or the counts do not add up
        return None
    # Searches can cost more than the tokens, so a price that leaves them out is no price.
    if usage.searches and getattr(priced.model_price, "web_searches_kcount", None) is None:
        return None
    return float(priced.total_price)
