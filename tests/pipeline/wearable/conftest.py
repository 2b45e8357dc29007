import pytest

from pipeline import bundles
from pipeline.wearable.falls import Falls
from pipeline.wearable.imu import Imu
from tests import needs
from tests.wearing import DAY, worn


@pytest.fixture(scope="session")
def models():
    """Return a function that gives a method's model, trained on simulated days and reopened."""
    built = {"falls": Falls.untrained(), "untrained": Imu.untrained()}
    options = {"wgf-ln": {"steps": "120"}}

    def model(method):
        if method not in built:
            if method == "wgf-ln":
                needs.module("torch")
            days = [worn(DAY, seed=seed) for seed in range(3)]
            bundle = bundles.train(method, days, options.get(method, {}))
            built[method] = bundles.unpack(bundles.pack(bundle)).models[""]
        return built[method]

    return model
