"""An evaluation as one HTML file that needs no network."""

from collections.abc import Iterable, Mapping
from html import escape

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from pipeline.evaluation import figures, tables
from pipeline.evaluation.results import Evaluation, Scores

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1d2433; background: #f5f6f9; margin: 0 }
main { max-width: 76rem; margin: auto; padding: 1.5rem 1rem 3rem; overflow-wrap: break-word }
h1 { margin: 0 } h2 { margin: 2.5rem 0 0 } h3 { margin: 0; font-size: 1rem }
p { margin: .25rem 0 1rem; color: #4c566b }
.leaky { border: 2px solid #1d2433; border-radius: .5rem; padding: .75rem 1rem; color: inherit }
.cards { display: flex; flex-wrap: wrap; gap: 1rem; margin-bottom: 1rem }
.card { flex: 1 1 21rem; min-width: 0; overflow-x: auto; background: #fff; padding: 1rem;
  border: 1px solid #dde1ea; border-radius: .5rem }
table { width: 100%; border-collapse: collapse; font-size: .85rem }
th, td { padding: .35rem .3rem; text-align: right; font-variant-numeric: tabular-nums }
th:first-child { text-align: left } tbody th { font-weight: 400 }
tbody tr { border-top: 1px solid #e8ebf1 }
"""
LEAKY = """<p class="leaky"><strong>Leaky split.</strong> The model was trained on near copies of
what it was tested on. A ward would not get these scores.</p>"""


def html_report(
    evaluation: Evaluation, model_figures: Mapping[str, go.Figure] | None = None
) -> str:
    """``model_figures`` explain the model that was tested, or the last fold's."""
    headline = escape(tables.headline(evaluation))
    body = f"<p>{headline}. Brackets hold 95% intervals over recordings.</p>"
    body += LEAKY if evaluation.leaky else ""
    body += "".join(_room(room, scores) for room, scores in evaluation.rooms.items())
    if model_figures:
        body += "<h2>The model</h2><p>Of several folds, the last one's is shown.</p>"
        body += "".join(cards([chart(*own)]) for own in model_figures.items())
    return page(f"Evaluation of {evaluation.method}", body)


def page(title: str, body: str, more_style: str = "") -> str:
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>{escape(title)}</title>
<style>{STYLE}{more_style}</style><script>{get_plotlyjs()}</script></head>
<body><main><h1>{escape(title)}</h1>{body}</main>
<script>document.querySelectorAll(".js-plotly-plot").forEach(Plotly.Plots.resize)</script>
</body></html>
"""


def cards(row: Iterable[str]) -> str:
    return f'<div class="cards">{"".join(row)}</div>'


def _room(room: str, scores: Scores) -> str:
    *charts, timelines = (chart(*own) for own in figures.score_figures(scores).items())
    rows = ([_table(table) for table in tables.tables(scores)], charts, [timelines])
    heading = f"<h2>{escape(room[:1].upper() + room[1:])}</h2><p>{tables.extent(scores)}</p>"
    return heading + "".join(map(cards, rows))


def _table(table: tables.Table) -> str:
    header = "".join(f'<th scope="col">{escape(cell)}</th>' for cell in table.header)
    body = "".join(
        f'<tr><th scope="row">{escape(name)}</th>'
        + "".join(f"<td>{escape(cell)}</td>" for cell in cells)
        + "</tr>"
        for name, *cells in table.rows
    )
    return f'<div class="card"><table><thead><tr>{header}</tr></thead>{body}</table></div>'


def chart(title: str, figure: go.Figure) -> str:
    config = {"displayModeBar": False, "responsive": True}
    drawn = figure.to_html(full_html=False, include_plotlyjs=False, config=config)
    return f'<div class="card"><h3>{escape(title)}</h3>{drawn}</div>'
