"""harweb from Python: load recordings, cut windows, and evaluate or train your own classifier.

It needs no server and no database. Each name is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harweb.research.charts import plot as plot
    from harweb.research.data import load as load
    from harweb.research.data import windows as windows
    from harweb.research.models import Model as Model
    from harweb.research.models import from_fitted as from_fitted
    from harweb.research.models import load_model as load_model
    from harweb.research.models import train as train
    from harweb.research.scores import Scores as Scores
    from harweb.research.scores import evaluate as evaluate

_MODULES = {
    "harweb.research.data": ("load", "windows"),
    "harweb.research.charts": ("plot",),
    "harweb.research.models": ("train", "from_fitted", "load_model", "Model"),
    "harweb.research.scores": ("evaluate", "Scores"),
    "pipeline.errors": ("InputError",),
    "pipeline.formats.opportunity": ("opportunity_channels",),
    "pipeline.radar.uwb.reducers": ("CpeIpca", "Ppsa"),
    "pipeline.radar.uwb.rule_features": ("RuleFeatures", "VectorSpaceModel"),
    "pipeline.wearable.wgf_ln.estimators": ("HsWsfe", "BdGeo"),
    "pipeline.wearable.hmm.estimator": ("ScaledDirichletHmm",),
}
_PLACES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_PLACES)


def __getattr__(name: str) -> Any:
    if name not in _PLACES:
        raise AttributeError(f"harweb.research has no {name}; it has {', '.join(_PLACES)}.")
    return getattr(import_module(_PLACES[name]), name)


def __dir__() -> list[str]:
    return __all__
