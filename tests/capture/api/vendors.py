"""Made-up replies of the vendors of search results, and a server that also takes their GET."""

import json
from urllib.parse import parse_qsl, urlsplit

from tests.capture.api.samples import A, B
from tests.waves import servers

MARKDOWN = (
    f"![logo](https://c.example/l.png)[Plannery]({A}) is good.[[1]]({A}) So is Taskwren. ([b.example]({B}))"
)
RESULTS_PAGE = {"search_metadata": {"status": "Success"}, "organic_results": [{"link": "https://c.example/"}]}


class Server(servers.Server):
    def __init__(self, reply=None):
        super().__init__(reply)
        self.RequestHandlerClass = _Handler


class _Handler(servers._Handler):
    def do_GET(self):
        address, headers = urlsplit(self.path), {name.lower(): value for name, value in self.headers.items()}
        with self.server.lock:
            number = len(self.server.requests) + 1
            request = servers.Request(number, address.path, headers, dict(parse_qsl(address.query)), 0)
            self.server.requests.append(request)
        reply = self.server.reply(request)
        self.respond(*(reply if isinstance(reply, tuple) else (200, json.dumps(reply), {})))


def task(result, code=20000, message="Ok."):
    cost = 0.004 if result else 0
    done = {"status_code": code, "status_message": message, "cost": cost, "result": result and [result]}
    return {"status_code": 20000, "cost": cost, "tasks": [done]}


def dataforseo_overview(markdown=MARKDOWN):
    overview = {"type": "ai_overview", "markdown": markdown, "references": [{"url": A}, {"url": B}]}
    return task({"items": [{"type": "organic", "url": "https://c.example/"}, overview]})


def dataforseo_chat():
    sources = {"sources": [{"url": A}, {"url": B}], "search_results": [{"url": "https://c.example/"}]}
    return task({"markdown": MARKDOWN, "model": "m-1", "fan_out_queries": ["q"], **sources})


def searchapi(markdown=MARKDOWN, **more):
    links = [{"index": index, "link": url} for index, url in enumerate((A, B))]
    return {
        "markdown": markdown,
        "reference_links": links,
        "web_results": [{"link": "https://c.example/"}],
        **more,
    }
