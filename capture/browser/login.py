"""Letting a person sign in, in a window of their own."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

from playwright.async_api import Error

from ...queries.errors import DriftfloorError
from .asking import address
from .client import PageClient

STORED_KEYS = "Object.keys(localStorage).sort()"
SAVING_GAP_SECONDS = 0.5  # shorter than a person takes to quit the browser after signing in


async def sign_in(client: PageClient) -> None:
    """Saves as the person goes, so that quitting the browser loses nothing. Ends when the window closes."""
    url = address(client.engine)
    browser = await client.browser()
    context = await browser.new_context(
        storage_state=client.sign_in.load(), locale=client.engine.locale, no_viewport=True
    )
    page = await context.new_page()
    try:
        await page.goto(url, wait_until="commit")
    except Error as error:
        raise DriftfloorError(
            f"The page of {client.name} did not open: {error.message.splitlines()[0]}"
        ) from None
    saved = None
    while browser.is_connected() and context.pages:
        with suppress(Error):  # a page in the middle of a redirect, or one that was closed
            page = context.pages[-1]
            # Reading the storage opens a tab for a moment, which would disturb the typing of a password.
            if urlsplit(page.url).hostname == urlsplit(url).hostname:
                stored = await context.cookies(), await page.evaluate(STORED_KEYS)
                if stored != saved:
                    await client.save_sign_in(context)
                    saved = stored
        await asyncio.sleep(SAVING_GAP_SECONDS)
    with suppress(Error):  # the browser was quit
        await client.save_sign_in(context)
