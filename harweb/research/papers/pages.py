"""A reproduction as a page and as CSV."""

from collections.abc import Iterator, Sequence
from html import escape

from harweb.research.papers.common import Cell, Reproduction, Table
from pipeline.evaluation import report

SIDES = ("Paper", "Its way", "Held out")
CSV_HEADER = ("table", "row", "measure", "paper", "ours_by_its_protocol", "ours_held_out")
QUICK = "A quick run, on part of the data and with short training. Don't quote its figures."
STYLE = """
dl { display: grid; grid-template-columns: max-content 1fr; gap: .4rem 1rem; max-width: 60rem }
dt { font-weight: 600 } dd { margin: 0 } dd, li { color: #4c566b }
ul { margin: 0; padding-left: 1.1rem }
h2 { font-size: 1.2rem } h2 + p { max-width: 60rem } td { white-space: nowrap }
thead tr + tr th { font-weight: 400; color: #4c566b; white-space: nowrap }
th[colspan], th[class], td { text-align: center }
.first { border-left: 1px solid #dde1ea }
.paper { color: #667085 }
tbody th { position: sticky; left: -1rem; background: #fff; min-width: 8rem }
@media (max-width: 40rem) {
  dl { display: block } dd { margin-bottom: .6rem } h1 { font-size: 1.4rem } }
"""


def csv_rows(found: Reproduction) -> Iterator[Sequence[object]]:
    yield CSV_HEADER
    for table in found.tables:
        for row, cells in table.rows.items():
            for measure, cell in cells.items():
                yield table.title, row, measure, *(own and round(own, 5) for own in cell)


def html(found: Reproduction, made: str, *, quick: bool) -> str:
    facts = "".join(f"<dt>{term}</dt><dd>{escape(text)}</dd>" for term, text in _facts(found, made))
    departures = "".join(f"<li>{escape(text)}</li>" for text in found.departures)
    body = f'<p class="leaky"><strong>{QUICK}</strong></p>' if quick else ""
    body += f"<dl>{facts}<dt>Departures</dt><dd><ul>{departures}</ul></dd></dl>"
    body += "".join(map(_html_table, found.tables))
    body += "<h2>Charts</h2><p></p>" if found.figures else ""
    body += "".join(report.cards([report.chart(*own)]) for own in found.figures.items())
    return report.page(found.title, body, STYLE)


def _facts(found: Reproduction, made: str) -> list[tuple[str, str]]:
    return [
        ("Paper", found.source),
        ("Data", found.data),
        ("Its way", found.protocol),
        ("Held out", found.held_out),
        ("Made", made),
    ]


def _columns(table: Table) -> dict[str, list[int]]:
    """Return, for each measure, the sides that have a figure in some row."""
    sides: dict[str, set[int]] = {}
    for cells in table.rows.values():
        for name, cell in cells.items():
            sides.setdefault(name, set()).update(n for n, own in enumerate(cell) if own is not None)
    return {name: sorted(own) for name, own in sides.items() if own}


def _texts(cells: dict[str, Cell], measure: str, sides: list[int]) -> list[str]:
    values = [cells[measure][side] if measure in cells else None for side in sides]
    return [
        "-" if own is None else f"{own:,}" if isinstance(own, int) else f"{own:.3f}"
        for own in values
    ]


def _html_table(table: Table) -> str:
    columns = _columns(table)
    styles = [
        " ".join(["first"] * (side == own[0]) + ["paper"] * (side == 0))
        for own in columns.values()
        for side in own
    ]

    def line(tag: str, texts: list[str]) -> str:
        cells = zip(styles, texts, strict=True)
        return "".join(f'<{tag} class="{style}">{text}</{tag}>' for style, text in cells)

    measures = "".join(
        f'<th class="first" colspan="{len(own)}">{escape(name)}</th>'
        for name, own in columns.items()
    )
    sides = line("th", [SIDES[side] for own in columns.values() for side in own])
    body = "".join(
        f'<tr><th scope="row">{escape(row)}</th>'
        + line("td", [text for name, own in columns.items() for text in _texts(cells, name, own)])
        + "</tr>"
        for row, cells in table.rows.items()
    )
    head = f"<thead><tr><td></td>{measures}</tr><tr><td></td>{sides}</tr></thead>"
    card = f'<div class="card" tabindex="0"><table>{head}<tbody>{body}</tbody></table></div>'
    return f"<h2>{escape(table.title)}</h2><p>{escape(table.note)}</p>{report.cards([card])}"
