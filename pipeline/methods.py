"""The one place where a method is registered. Methods are imported on first use."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from pipeline.errors import InputError

if TYPE_CHECKING:
    from pipeline.recogniser import Recogniser

METHODS = {
    "falls": "pipeline.wearable.falls:Falls",
    "imu": "pipeline.wearable.imu:Imu",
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


def method_named(name: str) -> "type[Recogniser]":
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}; the methods are {', '.join(METHODS)}.")
    method: type[Recogniser] = resolve_name(METHODS[name])
    return method
