"""ddgs's search engines on loopback, behind its real client and parsers."""

from html import escape
from urllib.parse import parse_qsl, quote, urlsplit

from ddgs.http_client import HttpClient

from tests.mocks.site import Request, Response, Site

# The least of each engine's page from which ddgs takes a result.
RESULT = {
    "duckduckgo": '<div class="result__body"><h2>T</h2><a href="{url}">{text}</a></div>',
    "brave": '<div data-type="web"><a href="{url}"><div class="title">T</div></a>'
    '<div class="snippet"><div class="content">{text}</div></div></div>',
    "yahoo": '<div class="relsrch"><div class="compTitle"><h3>T</h3>'
    '<a href="https://r.search.yahoo.com/_ylt=A/RV=2/RU={wrapped}/RK=2/RS=x"></a></div>'
    '<div class="compText">{text}</div></div>',
    "mojeek": '<ul class="results-standard"><li><h2><a href="{url}">T</a></h2>'
    '<p class="s">{text}</p></li></ul>',
    "startpage": '<div class="result css-1"><a href="{url}"><h2>T</h2></a><p>{text}</p></div>',
}
BLOCK = {
    "duckduckgo": Response("<p>Complete the challenge.</p>", 202),
    "brave": Response("Too many requests", 429),
    "yahoo": Response("Too many requests", 429),
    "mojeek": Response("Forbidden", 403),
    "startpage": Response("<html><body><h1>CAPTCHA Verification</h1></body></html>"),
}


class Engines(Site):
    """Each lists `links`, unless it has a reply in `faults`. `asked` is (engine, query) pairs."""

    def __init__(self):
        super().__init__()
        self.links: list[str] = []
        self.snippet = "A cut snippet ..."
        self.faults: dict[str, Response] = {}
        self.asked: list[tuple[str, str]] = []

    def use(self, monkeypatch) -> None:
        send = HttpClient.request

        def request(client, method, url, **options):
            return send(client, method, f"{self.url}/{urlsplit(url).hostname}", **options)

        monkeypatch.setattr(HttpClient, "request", request)

    def answer(self, request: Request) -> Response:
        name = request.path.split(".")[-2]
        sent = request.query | dict(parse_qsl(request.body.decode()))
        if query := sent.get("q") or sent.get("p") or sent.get("query"):
            self.asked.append((name, query))
        results = "".join(
            RESULT[name].format(url=escape(url), wrapped=quote(url, ""), text=escape(self.snippet))
            for url in self.links
        )
        return self.faults.get(name) or Response(f"<html><body>{results}</body></html>")
