"""Article trees for the rendering tests. The town, its barrier and the sources are invented."""

from storm.core.records import (
    CitedSource,
    Conversation,
    Evidence,
    Persona,
    Source,
    Turn,
    digest,
)
from storm.core.tree import (
    PROBLEM_HEADING,
    Arrow,
    Article,
    Bullets,
    Code,
    Contradiction,
    Diagram,
    Dropped,
    Grid,
    Paragraph,
    Quotation,
    Row,
    Section,
    Sentence,
    Study,
    Table,
    Timeline,
)

DOCUMENTS = {
    "board": ("https://harbour.example/barrier/overview", "The barrier explained", "2023-04-02"),
    "audit": ("https://audit.example/reports/flood_2022.pdf", "Flood Defence Audit", "2022-11-15"),
    "paper": (
        "https://courier.example/news/2021/10/gates-hold-as-record-surge-reaches-town?part=2&v=1",
        "Gates hold as a record surge reaches the town",
        "2021-10-22",
    ),
    "manual": ("docs/operating manual.md", "Operating manual", None),
    "survey": ("https://estuary.example/wiki/Salt_marsh_(survey)", "Salt marsh survey", None),
}
HOSTILE = (
    '<script>alert(1)</script> ](x) {{ 7*7 }} #panic("x") *b* _i_ $m$ @l &amp; \\ ]]> \x00\x1b|'
)


def quote(text, url, title="Source", **place):
    return Evidence(
        finding_id=digest(url, text)[:8], source_id="src-001", url=url, title=title, quote=text
    ).model_copy(update=place)


def says(text, *documents):
    """A sentence that cites each of `documents`: a key of DOCUMENTS, with a page after a colon."""
    citations = []
    for name, _, page in (document.partition(":") for document in documents):
        url, title, date = DOCUMENTS[name]
        quoted = f"The records are clear on this point. {text}"
        citations.append(quote(quoted, url, title, date=date, page=int(page) if page else None))
    return Sentence(
        text=text, citations=tuple(citations), outcome="written" if citations else "note"
    )


def paragraph(*sentences):
    return Paragraph(sentences=sentences)


def section(heading, *blocks, **more):
    return Section(heading=heading, blocks=blocks, **more)


def brief(*blocks, **changes):
    """The least that is an article, with `blocks` as its lead."""
    problem = paragraph(says("The town flooded.", "board"))
    parts = {
        "title": "Barrier",
        "lead": blocks,
        "problem": section(PROBLEM_HEADING, problem, role="problem"),
        "sections": (),
    }
    return Article(**{**parts, **changes})


LEAD = paragraph(
    says("The Wendmouth Barrier is a movable flood defence across the Wend estuary.", "board"),
    says(
        "Its five steel gates lie on the river bed and rise when a storm surge is forecast, "
        "protecting about 14,000 homes and the regional hospital.",
        "board",
        "audit:2",
    ),
    says("It opened in 2014 and held back a record surge of 4.9 metres in October 2021.", "paper"),
)
PROBLEM = section(
    PROBLEM_HEADING,
    paragraph(
        says("Storm surges flooded the low half of Wendmouth about once a decade.", "audit:2"),
        says(
            "The flood of 1998 closed the hospital for eleven weeks and left 3,200 households "
            "in temporary housing.",
            "audit:4",
        ),
        says("Higher quay walls would have cut the town off from its working harbour.", "board"),
    ),
    role="problem",
)
HISTORY = (
    paragraph(
        says("The harbour board first proposed a barrier in 1957 but could not fund it.", "board"),
        says(
            "An inquiry after the 1998 flood compared four schemes and chose rising gates, "
            "because they leave the shipping channel open on ordinary days.",
            "audit:4",
        ),
        says("Parliament approved the works in 2006, and dredging began a year later.", "board"),
    ),
    paragraph(
        says(
            "Soft clay under the northern pier delayed construction by nineteen months and "
            "forced the engineers to drive piles twice as deep as they had planned.",
            "audit:9",
        ),
        says("The chief engineer, Inés Müller, called it “building on porridge”.", "paper"),
    ),
)
OPERATION = (
    paragraph(
        says("The duty officer closes the gates when `surge_m` is forecast to pass 3.6.", "manual"),
        says("A full closure takes 45 minutes and begins at the outer gates.", "manual", "board"),
    ),
    Code(
        code="# close from the banks inwards\nfor gate in (1, 5, 2, 4, 3):\n    gates[gate].lift()",
        citations=says("for gate in (1, 5, 2, 4, 3):", "manual").citations,
    ),
    Bullets(
        sentences=(
            says("Shipping is warned six hours before a closure.", "manual"),
            says("Each gate is raised once a month as a test.", "manual"),
            says("Two diesel generators can work the gates without mains power.", "audit:9"),
        )
    ),
)
MARSH = paragraph(
    says("The salt marsh upstream has shrunk by 6% since the barrier opened.", "survey"),
    says(
        "Surveyors attribute part of the loss to closures, which keep out the highest tides "
        "and the silt that those tides used to leave behind.",
        "survey",
    ),
    says("Counts of wading birds have not changed measurably.", "survey"),
)
COSTS = (
    says("The harbour board puts the cost of construction at £212 million.", "board"),
    says("The auditors put it at £260 million.", "audit:9"),
)
FACTS = Table(
    rows=(
        Row(label="Location", value=says("Wend estuary, Wendmouth", "board")),
        Row(label="Opened", value=says("12 June 2014", "paper")),
        Row(label="Length", value=says("410 metres", "board")),
        Row(label="Design surge", value=says("5.8 metres", "audit:2")),
    )
)
GAP = "How long will the gates suffice if the sea rises faster than was assumed?"


def _study(article):
    def turn(question, sentence):
        cited = tuple(
            CitedSource(title=e.title, url=e.url, description="", snippets=(e.quote,))
            for e in sentence.citations
        )
        snippets = tuple(evidence.quote for evidence in sentence.citations)
        return Turn(
            question=question,
            queries=("barrier history", "surge record"),
            snippets=snippets,
            answer=sentence.text,
            cited_sources=cited,
        )

    turns = (turn("What does it protect?", LEAD.sentences[1]), turn(GAP, says("Nobody knows.")))
    personas = (
        Persona(name="Basic fact writer", perspective="The plain facts.", rationale="Always."),
        Persona(name="Estuary ecologist", perspective="Tides and marsh.", rationale="A survey."),
    )
    sides = (COSTS[0].citations[0], COSTS[1].citations[0])
    dropped = Dropped(
        section="History",
        text="The barrier opened in 2012.",
        reason="No quote holds the figure 2012.",
        outcome="dropped",
    )
    more = {
        "contradictions": (Contradiction(about="The cost of construction", sides=sides),),
        "gaps": (GAP,),
        "dropped": (dropped,),
        "models": {"article": "local", "outline": "local", "checker": "entailment"},
    }
    return Study(
        article=article.model_copy(update=more),
        conversations=tuple(Conversation(persona=persona, turns=turns) for persona in personas),
    )


def article():
    sections = (
        section("History", *HISTORY),
        section("Design and operation", sections=(section("Closing the gates", *OPERATION),)),
        section("Effects on the estuary", MARSH),
        section("Cost", paragraph(*COSTS)),
    )
    return _study(
        brief(LEAD, title="Wendmouth Barrier", infobox=FACTS, problem=PROBLEM, sections=sections)
    )


def report():
    sections = (
        section("Why were rising gates chosen?", *HISTORY, role="question", confidence="high"),
        section("How is a closure run?", *OPERATION, FACTS, role="question", confidence="medium"),
        section("Has it harmed the salt marsh?", MARSH, role="question", confidence="low"),
        section("Key Findings", Bullets(sentences=LEAD.sentences[1:]), role="findings"),
        section("Contradictions", Bullets(sentences=COSTS), role="contradictions"),
        section("Gaps", Bullets(sentences=(says(GAP),)), role="gaps"),
    )
    sources = [
        Source(source_id=f"src-00{n}", source_type="web", title=title, uri=url)
        for n, (url, title, _) in enumerate(DOCUMENTS.values(), 1)
    ]
    skipped = Source(
        source_id="src-006", source_type="file", title="Minutes", uri="a.pdf", error="It is locked."
    )
    return _study(
        brief(
            LEAD,
            title="Has the Wendmouth Barrier been worth its cost?",
            kind="report",
            problem=PROBLEM,
            sections=sections,
            notes=("“Cost” is taken to mean construction, not upkeep.",),
            sources=(*sources, skipped),
        )
    )


def nested(depth, text, *documents):
    return says(text, *documents).model_copy(update={"depth": depth})


def grid(columns, *rows, caption=""):
    cells = tuple(tuple(text and says(text, "board") for text in row) for row in rows)
    return Grid(columns=columns, rows=cells, caption=caption)


def diagram(*arrows, shape="structure", caption="Modules"):
    """An arrow is (source, target) or (source, target, label), and cites ten lines of its own."""
    cited = (
        Arrow(
            **dict(zip(("source", "target", "label"), arrow, strict=False)),
            citations=(quote(" ".join(arrow), "src/gates.py", line=10 * n, last_line=10 * n + 9),),
        )
        for n, arrow in enumerate(arrows, 1)
    )
    return Diagram(shape=shape, caption=caption, arrows=tuple(cited))


ADVICE = says("Keep the rising gates.", "audit:9").model_copy(update={"outcome": "inference"})
SCHEMES = grid(
    ("Scheme", "Cost", "Shipping", "Drawback"),
    ("Rising gates", "£212 million", "Open", "The gates need a monthly test and `surge_m` data."),
    ("Quay walls", "£90 million", "Open", "They would cut the town off from its harbour."),
    ("Fixed dam", "£340 million", None, "The salt marsh would dry out."),
    caption="The schemes compared",
)
STEPS = Bullets(
    ordered=True,
    sentences=(
        says("Warn shipping.", "manual"),
        nested(1, "Call the pilots.", "manual"),
        nested(2, "Use channel 12.", "board"),
        nested(3, "Repeat the call.", "board"),
        says("Raise the outer gates.", "manual"),
    ),
)
EVENTS = Timeline(
    rows=(
        Row(label="1957", value=HISTORY[0].sentences[0]),
        Row(label="November 1998", value=HISTORY[0].sentences[1]),
        Row(label="12 June 2014", value=says("The barrier opens.", "paper")),
    )
)
REMARK = Quotation(words=says("We were building on porridge.", "paper"), speaker="Inés Müller")
CLOSURE = diagram(
    ("Forecast", "Duty officer", "warns"),
    ("Duty officer", "`Controller.close`", "calls"),
    ("`Controller.close`", "Outer gates", "lifts first"),
    ("`Controller.close`", "Inner gates"),
    ("Outer gates", "Sensor"),
    ("Inner gates", "Sensor"),
    ("Sensor", "Sensor", "polls"),
    ("Sensor", "Duty officer", "reports the level"),
    shape="flow",
    caption="A closure",
)


def rich():
    """A report with every kind of block."""
    code = OPERATION[1].model_copy(update={"language": "Python"})
    sections = (
        section("Which scheme?", HISTORY[0], SCHEMES, paragraph(ADVICE), REMARK, EVENTS),
        section("How is it closed?", OPERATION[0], STEPS, code, CLOSURE),
    )
    return Study(article=brief(LEAD, kind="report", infobox=FACTS, sections=sections))


def odd():
    """Blocks as nobody should write them."""
    blocks = (
        Bullets(
            sentences=(
                nested(2, "Deep.", "board"),
                nested(0, "Top.", "board"),
                nested(3, "Leap.", "board"),
            )
        ),
        grid(("A", "B"), ("Short",), (), (None, None), ("Long", None, "Surplus")),
        grid((), ("Headless",)),
        grid(("Rowless",)),
        grid(tuple("abcdefghijkl"), tuple(f"Wide{n}." for n in range(12))),
        Timeline(rows=(Row(label="", value=says("Undated.", "board")),)),
        Timeline(rows=()),
        Quotation(words=says("Unsigned.", "board")),
        diagram(),
        diagram(("", "Nameless"), ("Same", "Same"), ("Same", "Same"), caption=""),
        Code(code="", language="no-such-language"),
    )
    return Study(article=brief(sections=(section("Odd", *blocks),)))


def saying(text, url="https://example.org/a"):
    """A report in which every piece of text that a source or a user controls is `text`."""
    evidence = quote(text, url, text, heading=text)
    sentence = Sentence(text=text, citations=(evidence,))
    table = Table(rows=(Row(label=text, value=sentence),))
    arrow = Arrow(source=text, target=text, label=text, citations=(evidence,))
    blocks = (
        Bullets(sentences=(sentence,)),
        Code(code=text, citations=(evidence,), language=text),
        table,
        Grid(columns=(text, text), rows=((sentence, sentence),), caption=text),
        Timeline(rows=table.rows),
        Quotation(words=sentence, speaker=text),
        Diagram(shape="flow", caption=text, arrows=(arrow,)),
    )
    cited = CitedSource(title=text, url=url, description=text, snippets=(text,))
    turn = Turn(question=text, queries=(text,), snippets=(), answer=text, cited_sources=(cited,))
    persona = Persona(name=text, perspective=text, rationale=text)
    tree = brief(
        paragraph(sentence),
        title=text,
        kind="report",
        infobox=table,
        sections=(section(text, *blocks),),
        notes=(text,),
        sources=(Source(source_id="src-001", source_type="web", title=text, uri=url, error=text),),
        models={"article": text},
        contradictions=(Contradiction(about=text, sides=(evidence, evidence)),),
        gaps=(text,),
        dropped=(Dropped(section=text, text=text, reason=text, outcome="dropped"),),
    )
    return Study(article=tree, conversations=(Conversation(persona=persona, turns=(turn,)),))
