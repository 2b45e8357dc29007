"""Load at the start what the first alert would otherwise wait for."""

import gc
import logging
from importlib import import_module

from django.db import connection
from django.urls import reverse

from pipeline.signals import SIGNALS
from recognition import active_models
from recognition.models import Deployment

logger = logging.getLogger(__name__)


def warm_up(*, recognises: bool) -> None:
    reverse("home")
    if recognises:
        _load_models()
    # Going through all that is loaded by now would later stall the collector for half a second.
    gc.freeze()


def _load_models() -> None:
    try:
        import_module("pywebpush")
        for signal in SIGNALS.values():
            for method in signal.untrained.values():
                active_models.untrained(method)
        # One model of each method brings the libraries that they all need.
        running = Deployment.objects.filter(ended_at=None).values_list("model__method", "model")
        for version in dict(running).values():
            active_models.loaded(version)
    except Exception:
        # Whatever it is, it is reported where it is needed, and must not stop the others' alerts.
        logger.exception("Something could not be loaded ahead of the first alert")
    finally:
        connection.close()
