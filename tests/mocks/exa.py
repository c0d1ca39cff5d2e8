"""Exa's search API on loopback: `with Exa(results) as exa: exa.use(monkeypatch)`."""

import json

from tests.mocks.site import Request, Response, Site

KEY = "exa-test-key-0123456789"


def result(url: str, title: str, text: str | None) -> dict:
    return {
        "id": url,
        "url": url,
        "title": title,
        "text": text,
        "publishedDate": "2025-01-02T00:00Z",
    }


class Exa(Site):
    """`results` is a list, or makes one from a query. `faults` are statuses to give first."""

    def __init__(self, results=()):
        super().__init__()
        self.results = results
        self.faults: list[int] = []
        self.searches: list[dict] = []
        self.add("/search", self._search)

    def use(self, monkeypatch) -> None:
        monkeypatch.setenv("EXA_BASE_URL", self.url)
        monkeypatch.setenv("EXA_API_KEY", KEY)

    def _search(self, request: Request) -> Response:
        search = json.loads(request.body)
        self.searches.append(search)
        if (key := request.headers["x-api-key"]) != KEY:
            return Response(json.dumps({"error": f"Invalid API key {key}"}), 401)
        if self.faults:
            return Response(json.dumps({"error": "Try later"}), self.faults.pop(0))
        results = self.results(search["query"]) if callable(self.results) else self.results
        return Response(json.dumps({"results": list(results)}), content_type="application/json")
