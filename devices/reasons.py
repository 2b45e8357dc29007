from django.utils.translation import gettext

from pipeline.phrases import Phrase, in_words
from pipeline.reasons import REASONS


def reason_words(phrase: Phrase) -> str:
    """Say why a device is as it is, in the reader's language."""
    return in_words(phrase, REASONS, gettext)
