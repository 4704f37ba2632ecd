"""Made-up replies in each API's shape. Plain data, so that they can be checked against the vendors' SDKs."""

A, B = "https://a.example/guide", "https://b.example/review_(2026)"
REDIRECT = "https://vertexaisearch.cloud.google.com/grounding-api-redirect/"
TEXT = "Plannery is good. So is Taskwren."


def responses(status="completed", reason=None, parts=None, **more):
    notes = [
        {"type": "url_citation", "url": url, "title": "t", "start_index": 0, "end_index": 1} for url in (A, B)
    ]
    text = f"Plannery is good. ([a.example]({A})) So is Taskwren.[[2]]({B})"
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    search = {"type": "search", "query": "q", "sources": [{"type": "url", "url": "https://unused.example/"}]}
    output = [
        message
        | {
            "phase": "commentary",
            "content": [{"type": "output_text", "text": "Looking.", "annotations": []}],
        },
        {"type": "web_search_call", "id": "s", "status": "completed", "action": search},
        message
        | {
            "content": [{"type": "output_text", "text": text, "annotations": notes}]
            if parts is None
            else parts
        },
    ]
    return {
        "id": "r", "object": "response", "created_at": 1, "model": "m-1", "status": status, "output": output,
        "error": None, "incomplete_details": reason and {"reason": reason},
        "parallel_tool_calls": True, "tool_choice": "auto", "tools": [], **more,
    }  # fmt: skip


def perplexity(status="completed", **more):
    urls = ["https://unused.example/", A, B]
    hits = [{"id": n, "url": url, "title": "t", "snippet": "s"} for n, url in enumerate(urls, 1)]
    part = {"type": "output_text", "text": "Plannery is good.[web:2] So is Taskwren.[3]"}
    output = [
        {"type": "search_results", "results": hits, "queries": ["q"]},
        {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [part]},
    ]
    return {
        "id": "r",
        "object": "response",
        "created_at": 1,
        "model": "m-1",
        "status": status,
        "output": output,
        **more,
    }


def chat(
    ending="stop", content=f"<think>Hmm.</think>\n{TEXT}", cited=(A, B), refusal=None, span=(0, 8), **more
):
    notes = [
        {
            "type": "url_citation",
            "url_citation": {"url": url, "title": "", "start_index": span[0], "end_index": span[1]},
        }
        for url in cited
    ]
    message = {"role": "assistant", "content": content, "refusal": refusal, "annotations": notes}
    choice = {"index": 0, "finish_reason": ending, "message": message}
    return {"id": "c", "object": "chat.completion", "created": 1, "model": "m-1", "choices": [choice], **more}


def anthropic(ending="end_turn", search_error=None, blocks=slice(None)):
    def cited(text, url):
        note = {"type": "web_search_result_location", "url": url, "cited_text": "c", "encrypted_index": "e"}
        return {"type": "text", "text": text, "citations": None if search_error else [note]}

    found = [
        {
            "type": "web_search_result",
            "url": "https://unused.example/",
            "title": "t",
            "encrypted_content": "e",
        }
    ]
    failed = {"type": "web_search_tool_result_error", "error_code": search_error}
    content = [
        {"type": "thinking", "thinking": "Hmm.", "signature": "s"},
        {"type": "text", "text": "I will search."},
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "q"}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": failed if search_error else found},
        cited("Plannery is", A),
        {"type": "text", "text": " good. "},
        cited("So is Taskwren.", B),
    ]
    return {
        "id": "m", "type": "message", "role": "assistant", "model": "m-1", "stop_reason": ending,
        "content": content[blocks], "usage": {"input_tokens": 1, "output_tokens": 9},
    }  # fmt: skip


def gemini(ending="STOP"):
    titles = ["a.example", "unused.example", "A page's title"]
    grounding = {
        "webSearchQueries": ["q"],
        "groundingChunks": [
            {"web": {"uri": f"{REDIRECT}{n}", "title": title}} for n, title in enumerate(titles)
        ],
        "groundingSupports": [{"groundingChunkIndices": [0]}, {"groundingChunkIndices": [2, 0]}],
    }
    content = {"role": "model", "parts": [{"text": "Hmm.", "thought": True}, {"text": TEXT}]}
    candidate = {"content": content, "finishReason": ending, "groundingMetadata": grounding}
    return {"candidates": [candidate], "modelVersion": "m-1"}


def interactions(status="completed", **more):
    notes = [{"type": "url_citation", "url": url, "title": "t"} for url in (A, B)]
    steps = [
        {"type": "google_search_call", "id": "s", "arguments": {"queries": ["q"]}},
        {"type": "model_output", "content": [{"type": "text", "text": TEXT, "annotations": notes}]},
    ]
    return {"id": "i", "status": status, "model": "m-1", "steps": steps, **more}


def mistral(tokens=9, urls=(A, B), content=None):
    chunks = [{"type": "text", "text": TEXT}]
    chunks += [{"type": "tool_reference", "tool": "web_search", "title": "t", "url": url} for url in urls]
    outputs = [
        {"type": "tool.execution", "name": "web_search", "arguments": '{"query": "q"}'},
        {"type": "message.output", "role": "assistant", "model": "m-1", "content": content or chunks},
    ]
    usage = {"prompt_tokens": 1, "completion_tokens": tokens, "total_tokens": tokens + 1}
    return {"object": "conversation.response", "conversation_id": "c", "outputs": outputs, "usage": usage}


WHOLE = {
    "openai": responses(),
    "xai": responses(),
    "perplexity-api": perplexity(),
    "anthropic": anthropic(),
    "gemini-api": gemini(),
    "gemini-interactions": interactions(),
    "mistral-api": mistral(),
    "openrouter": chat(),
    "openai-compatible": chat(),
}

ENDINGS = [
    ("openai", responses("incomplete", "max_output_tokens"), "truncated"),
    ("openai", responses("incomplete", "max_output_tokens", parts=[]), "truncated"),
    ("openai", responses("incomplete"), "truncated"),
    ("openai", responses("incomplete", "content_filter"), "no_answer"),
    ("openai", responses(parts=[{"type": "refusal", "refusal": "I cannot help with that."}]), "answered"),
    ("openai", responses("failed", error={"code": "server_error", "message": "Oops"}), "error"),
    ("openai", responses("failed", error={"code": "rate_limit_exceeded", "message": "Slow"}), "rate_limited"),
    *(
        ("openai", responses("failed", error={"code": code, "message": "No"}), "no_answer")
        for code in ("invalid_prompt", "bio_policy")
    ),
    ("openai", responses("cancelled"), "error"),
    ("openai", responses(parts=[]), "missing"),
    ("openrouter", chat("length"), "truncated"),
    ("openrouter", chat("content_filter", None), "no_answer"),
    ("openrouter", chat(content=None, refusal="I cannot help with that."), "answered"),
    ("openrouter", chat(content=None), "missing"),
    ("openrouter", chat(content="<think>Never done"), "missing"),
    ("openrouter", chat("tool_calls"), "error"),
    ("anthropic", anthropic("max_tokens"), "truncated"),
    ("anthropic", anthropic("model_context_window_exceeded"), "truncated"),
    ("anthropic", anthropic("refusal"), "no_answer"),
    ("anthropic", anthropic(search_error="too_many_requests"), "rate_limited"),
    *(
        ("anthropic", anthropic(search_error=code), "error")
        for code in (
            "max_uses_exceeded",
            "unavailable",
            "query_too_long",
            "invalid_tool_input",
            "request_too_large",
        )
    ),
    ("gemini-api", gemini("CONTINUATION"), "truncated"),
    ("gemini-api", gemini("MAX_TOKENS"), "truncated"),
    *(
        ("gemini-api", gemini(ending), "no_answer")
        for ending in ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")
    ),
    ("gemini-api", {"promptFeedback": {"blockReason": "OTHER"}}, "no_answer"),
    ("gemini-api", gemini("OTHER"), "error"),
    *(
        ("gemini-interactions", interactions(status), "truncated")
        for status in ("incomplete", "budget_exceeded", "requires_continuation")
    ),
    ("gemini-interactions", interactions("failed"), "error"),
    ("gemini-interactions", interactions(errors=[{"code": "internal", "message": "Oops"}]), "error"),
    ("perplexity-api", perplexity("failed", error={"message": "Oops"}), "error"),
    ("mistral-api", mistral(tokens=8192), "truncated"),
    ("mistral-api", mistral(content=TEXT), "answered"),
]

# What servers send although no SDK's types allow it.
OFF_TYPE = [
    ("perplexity-api", perplexity("incomplete"), "truncated"),
    ("openrouter", chat("error"), "error"),
    ("openrouter", chat(None), "error"),
    ("openrouter", {"error": {"code": 429, "message": "Slow down"}}, "rate_limited"),
    ("xai", {"error": "Oops"}, "error"),
    ("gemini-api", gemini("SOMETHING_NEW"), "error"),
]
