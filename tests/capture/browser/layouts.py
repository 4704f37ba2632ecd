"""Our own small imitations of each public site's documented structure."""

from tests.capture.browser.sites import SOURCE, Layout

ICON = "https://icons.example/s2/favicons?domain=https://reviews.example"


def editor(attributes):
    return f"<div contenteditable=true data-box {attributes}></div>"


def button(attributes, kind="button"):
    return f"<button type={kind} {attributes}>Go</button>"


LAYOUTS = {
    "chatgpt signed in": Layout(
        {"preset": "chatgpt"},
        form=editor("class=ProseMirror data-composer-markdown"),
        turn='<div data-chatgpt-search-unit-key="1:assistant"><h4 data-conversation-role>ChatGPT said</h4>'
        "<div data-markdown-text-style=assistant-message data-body></div>"
        '<div data-ad-card-root><a href="https://advert.example/">Buy</a></div></div>',
        busy=button("aria-label=Stop"),
        done=f"<div class=turn-action-controls>{button('aria-label=Copy')}</div>",
        chip=f'<span data-pill><img src="{ICON}">Reviews</span>',
    ),
    "chatgpt signed out": Layout(
        {"preset": "chatgpt"},
        form="<textarea name=prompt data-box></textarea>" + button("data-composer-submit", "submit"),
        turn="<li data-message-role=assistant><div data-assistant-markdown-root data-body></div></li>",
        busy=button("data-stop-generating"),
        done="<span data-message-complete></span>",
        chip=button(f"""data-assistant-sources-payload='[{{"url": "{SOURCE}", "title": "Reviews"}}]'"""),
    ),
    "chatgpt classic": Layout(
        {"preset": "chatgpt"},
        form=editor("id=prompt-textarea") + button("data-testid=send-button", "submit"),
        turn="<div data-testid=conversation-turn-2><div data-message-author-role=assistant "
        "data-message-model-slug=model-1><div class=markdown data-body></div></div></div>",
        busy=button("data-testid=stop-button"),
        done=button("data-testid=copy-turn-action-button"),
        chip=f'<span data-testid=webpage-citation-pill><a href="{SOURCE}">Reviews</a></span>',
    ),
    "perplexity": Layout(
        {"preset": "perplexity"},
        form=editor("id=ask-input") + button("aria-label=Submit", "submit"),
        turn="<div><div data-workflow-final-text><div data-renderer=lm data-body></div></div></div>",
        busy=button('aria-label="Stop generating"'),
        done="<div data-workflow-text-footer><span>Prepared using model-1</span></div>",
        chip=f'<span class=citation-nbsp>&nbsp;</span><span data-pplx-citation-url="{SOURCE}">reviews</span>',
    ),
    "gemini": Layout(
        {"preset": "gemini"},
        form=f"<rich-textarea>{editor('class=ql-editor')}</rich-textarea>"
        + button('aria-label="Send message"', "submit"),
        turn="<model-response><model-thoughts>Planning</model-thoughts>"
        "<message-content><div class=markdown data-body></div></message-content></model-response>",
        busy=button('aria-label="Stop response"'),
        done='<div class="response-footer complete"></div>',
        chip=f"""<source-inline-chip onclick="const card = add(
        '<inline-source-card><a href={SOURCE}>Title</a>',
        document.body); document.onkeydown = () => card.remove()">Reviews</source-inline-chip>""",
    ),
    "claude": Layout(
        {"preset": "claude"},
        form=editor("data-testid=chat-input") + button("data-testid=chat-input-send", "submit"),
        turn="<div data-testid=assistant-message><div>Searched the web</div>"
        "<div data-perf-reply-text data-body></div></div>",
        busy="<span data-is-streaming=true>…</span>",
        done="<span data-is-streaming=false></span>",
        chip=f'<span data-not-prose><a href="{SOURCE}">Reviews</a></span>',
    ),
    "copilot new": Layout(
        {"preset": "copilot"},
        form=editor("id=m365-chat-editor-target-element") + button("aria-label=Send", "submit"),
        turn="<div class=fai-CopilotMessage><div data-testid=markdown-reply data-body></div></div>",
        busy="<span data-testid=loading-message>Working</span>",
        done=button("data-testid=CopyButtonTestId"),
        chip=button(f"""data-grouped-citations='[{{"index": 1, "url": "{SOURCE}"}}]'"""),
    ),
    "copilot old": Layout(
        {"preset": "copilot"},
        form="<textarea id=userInput data-box></textarea>" + button("data-testid=submit-button", "submit"),
        turn="<div><div data-testid=ai-message-body data-body></div></div>",
        busy=button("data-testid=stop-button"),
        done=button("data-testid=copy-ai-message-button"),
        chip=f'<span data-url="{SOURCE}"></span>',
    ),
    "grok": Layout(
        {"preset": "grok"},
        form="<textarea hidden></textarea>"
        + editor("class=ProseMirror")
        + button("data-testid=chat-submit", "submit"),
        turn="<div data-testid=assistant-message><div class=response-content-markdown data-body></div></div>",
        busy=button('aria-label="Stop model response"'),
        done=button("aria-label=Regenerate"),
        chip=f'<a class=citation href="{SOURCE}">Reviews</a>',
    ),
    "mistral": Layout(
        {"preset": "mistral"},
        form=editor("class=ProseMirror") + button("", "submit"),
        turn="<div data-message-author-role=assistant><div data-message-part-type=reasoning>Planning</div>"
        "<div data-message-part-type=answer data-body></div></div>",
        busy="<span data-testid=harness-steps-summary>Working</span>",
        done=button("aria-label=Rewrite"),
        chip=f'<sup><a href="{SOURCE}">1</a></sup>',
    ),
    "deepseek": Layout(
        {"preset": "deepseek", "quiet_seconds": 2},
        form='<textarea placeholder="Message DeepSeek" data-box></textarea>',
        turn="<div><div class=ds-think-content><div class=ds-markdown>Planning</div></div>"
        "<div class=ds-markdown data-body></div></div>",
        chip=f'<a href="{SOURCE}"><span class=ds-markdown-cite>1</span></a>',
    ),
}

RESULTS = f"""<!doctype html><meta charset="utf-8">
<div id="m-x-content"><div data-subtree="aimc">
  <div data-container-id="main-col"></div><div data-container-id="rhs-col"></div>
  <div role="button" aria-label="Show more AI Overview" onclick="rest.hidden = false">More</div>
</div></div>
<div id="rso"><a href="https://result.example/">A result</a>
  <div data-initq><div data-container-id="main-col">The answer to another question.</div></div></div>
<script>setTimeout(() => {{
  const [main, cards] = document.querySelectorAll("[data-container-id]");
  main.innerHTML = `${{location.search}}<span data-icl-uuid>Reviews +1</span>
    <div id=rest hidden>The rest.</div><div data-xid="Gd7Hsc">Share</div>`;
  cards.innerHTML = `<ul><li><a href="/goto?url=CAES1">Title</a><img src="{ICON}"></li></ul>
    <a href="/search?q=more">More</a>`;
  main.parentElement.dataset.complete = true;
}}, 200)</script>"""
