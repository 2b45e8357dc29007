from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from harweb.core import words
from harweb.dashboard import fall_rates

register = template.Library()
register.filter(words.clock)
register.filter(words.since)
register.filter(fall_rates.rate)


@register.simple_tag
def bar(part: float | None, whole: float = 1) -> SafeString:
    """Draw a share against its whole, so that a small one looks small."""
    return format_html(
        '<svg class="share" aria-hidden="true"><rect width="{}%" height="100%"/></svg>',
        round(100 * (part or 0) / whole, 1),
    )
