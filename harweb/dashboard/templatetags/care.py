from django import template

from harweb.core import words

register = template.Library()
register.filter(words.clock)
register.filter(words.since)
