import re
from functools import cache
from pathlib import Path

from django import template
from django.conf import settings
from django.contrib.staticfiles import finders
from django.urls import reverse
from django.utils.html import format_html, json_script
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from harweb.core import words
from pipeline.activities import colour_of

register = template.Library()
register.filter(words.percent)
register.filter(words.minutes)
register.filter("duration", words.duration)
register.filter("activity", words.activity)


@register.filter
def wait(seconds: float | None) -> str:
    """A response time, in which the seconds still matter."""
    if seconds is None:
        return "\N{EN DASH}"
    minutes, rest = divmod(round(seconds), 60)
    if 0 < minutes < 10:
        return _("%(minutes)d min %(seconds)d s") % {"minutes": minutes, "seconds": rest}
    return words.duration(round(seconds))


@register.filter
def hours(count: float) -> str:
    return words.duration(count * 3600)


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#i-{}"/></svg>', name)


@register.simple_tag
def swatch(activity: str) -> SafeString:
    return format_html(
        '<svg class="icon" viewBox="0 0 2 2" aria-hidden="true">'
        '<circle cx="1" cy="1" r=".7" fill="{}" stroke="none"/></svg>',
        colour_of(activity),
    )


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, text: str, view: str, *args: int) -> SafeString:
    url = reverse(view, args=args)
    current = "page" if url == context.request.path else "false"
    return format_html('<a href="{}" aria-current="{}">{}</a>', url, current, text)


@register.simple_tag(takes_context=True)
def chart(context: template.Context, figure: dict[str, object], label: str) -> str:
    """Return a Plotly figure that static/js/charts.js draws. A push leaves it as it was drawn."""
    if getattr(context.get("request"), "is_push", False):
        return ""
    return format_html(
        '<figure class="chart" aria-label="{}">{}</figure>', label, json_script(figure)
    )


@register.simple_tag
def plotly_path() -> str:
    return f"{settings.PLOTLY_FOLDER}/plotly.min.js"


@register.simple_tag
@cache
def plotly_map_style_id() -> str:
    """Return the id whose presence stops Plotly adding map styles, which the CSP would refuse."""
    script = Path(str(finders.find(plotly_path()))).read_bytes()
    found = re.search(rb'getElementById\("([0-9a-f]{64})"\)', script)
    return found[1].decode() if found else "no-map-style"
