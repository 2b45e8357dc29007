"""The one place where a method is registered. Methods are imported on first use."""

from functools import cache

from pipeline.errors import InputError
from pipeline.plugins import load_class, with_plugins
from pipeline.recogniser import Recogniser

_OWN = {
    "falls": "pipeline.wearable.falls:Falls",
    "imu": "pipeline.wearable.imu:Imu",
    "movement": "pipeline.wearable.movement:Movement",
    "wgf-ln": "pipeline.wearable.wgf_ln.method:WgfLn",
    "sd-hmm": "pipeline.wearable.hmm.discovery:SdHmm",
    "rfid": "pipeline.rfid.default:Rfid",
    "stacking": "pipeline.rfid.ensembles:Stacking",
    "bagging": "pipeline.rfid.ensembles:Bagging",
    "posture": "pipeline.rfid.posture:Posture",
    "uwb": "pipeline.radar.uwb.default:Uwb",
    "cpe-ipca": "pipeline.radar.uwb.rule_methods:CpeIpcaRules",
    "ppsa": "pipeline.radar.uwb.rule_methods:PpsaRules",
    "mmwave": "pipeline.radar.mmwave.default:Mmwave",
    "mmwave-fusion": "pipeline.radar.mmwave.fusion.method:Fusion",
    "point-cloud": "pipeline.radar.mmwave.point_cloud:PointCloud",
}
METHODS = with_plugins(_OWN, "harweb.methods")
CUSTOM_FALLS = "custom-falls"
CUSTOM = {
    "custom-rfid": "pipeline.custom.rfid:CustomRfid",
    "custom-imu": "pipeline.custom.wearable:CustomImu",
    CUSTOM_FALLS: "pipeline.custom.wearable:CustomFalls",
    "custom-uwb": "pipeline.custom.radar:CustomUwb",
    "custom-fmcw": "pipeline.custom.radar:CustomFmcw",
    "custom-points": "pipeline.custom.radar:CustomPoints",
}
"""These carry a researcher's own classifier. They run anywhere, but only Python trains them."""


@cache
def method_named(name: str) -> type[Recogniser]:
    if not (place := CUSTOM.get(name) or METHODS.get(name)):
        raise InputError(f"There is no method {name!r}; the methods are {', '.join(METHODS)}.")
    method: type[Recogniser] = load_class(name, place, Recogniser)
    return method
