import io
import json
import pickle
import zipfile
from dataclasses import replace

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper

from pipeline import bundles
from pipeline.errors import InputError
from pipeline.signals import IMU
from tests import tagging


@pytest.fixture(scope="module")
def packed():
    return bundles.pack(tagging.bundle())


@pytest.fixture(scope="module")
def with_graph():
    return bundles.pack(tagging.bundle("bagging"))


def members_of(packed):
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def swapped(packed, name, content):
    with zipfile.ZipFile(changed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for member, own in (members_of(packed) | {name: content}).items():
            archive.writestr(member, own)
    return changed.getvalue()


def with_manifest(packed, change):
    manifest = json.loads(members_of(packed)["manifest.json"])
    change(manifest)
    return swapped(packed, "manifest.json", json.dumps(manifest))


def test_a_bundle_remembers_what_it_was_trained_on(packed):
    bundle = bundles.unpack(packed)

    assert (bundle.method, bundle.signal.name, bundle.simulated) == ("rfid", "rfid", True)
    assert bundle.trained_on[""]["recordings"] == 3


@given(share=st.floats(0, 0.999))
def test_a_cut_bundle_is_refused(packed, share):
    with pytest.raises(InputError, match="damaged"):
        bundles.unpack(packed[: int(share * len(packed))])


def test_a_flipped_byte_is_refused(packed):
    damaged = bytearray(packed)
    damaged[len(packed) // 2] ^= 0xFF

    with pytest.raises(InputError, match="damaged"):
        bundles.unpack(bytes(damaged))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format_version=99), "format 99; upgrade"),
        (lambda m: m.update(method="os:system"), "no method"),
        (lambda m: m.update(signal="imu"), "cannot read imu"),
        (lambda m: m.update(signal="sonar"), "sonar"),
        (lambda m: m.update(method="bagging"), "damaged"),
        (lambda m: m.update(models=[]), "holds no model"),
        (lambda m: m.update(models=m["models"] * 1000), "over 200 models"),
        (lambda m: m["models"][0]["settings"].update(antennas=[1]), "damaged"),
        (lambda m: m["models"][0]["settings"].update(antennas=[1] * 5000), "damaged"),
        (lambda m: m["models"][0]["settings"].update(activities=["a", "b"]), "damaged"),
    ],
)
def test_parts_that_do_not_fit_are_refused(packed, change, message):
    with pytest.raises(InputError, match=message):
        bundles.unpack(with_manifest(packed, change))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("forest_feature", np.flip),
        ("forest_feature", np.zeros_like),
        ("forest_feature", lambda a: np.where(a < 0, a, a + 500)),
        ("forest_feature", lambda a: a.astype(float)),
        ("forest_threshold", lambda a: a[:-1]),
        ("forest_threshold", lambda a: a * np.nan),
        ("forest_mixes", lambda a: a[:1]),
        ("forest_mixes", lambda a: a[:, :1]),
        ("forest_mixes", np.negative),
        ("boosted_feature", lambda a: a + 500),
        ("boosted_rules_out", np.invert),
        ("boosted_score", lambda a: a[:1]),
        ("spread", np.zeros_like),
        ("intercepts", lambda a: a[:1]),
        ("calibration", lambda a: np.hstack([a, a])),
        ("scale", lambda a: a[:1]),
        ("centres", lambda a: a[:, :1]),
        ("reach", np.atleast_1d),
    ],
)
def test_arrays_that_do_not_fit_are_refused(packed, name, change):
    own = tagging.model().save().arrays
    np.savez(arrays := io.BytesIO(), **own | {name: change(own[name])})

    with pytest.raises(InputError, match="damaged"):
        bundles.unpack(swapped(packed, "0/arrays.npz", arrays.getvalue()))


def test_a_paper_model_with_the_wrong_activities_is_refused(with_graph):
    def add_one(manifest):
        manifest["models"][0]["settings"]["activities"].append("dancing")

    with pytest.raises(InputError, match="damaged"):
        bundles.unpack(with_manifest(with_graph, add_one))


def test_an_oversized_bundle_is_refused():
    with pytest.raises(InputError, match="larger than 64 MB"):
        bundles.unpack(bytes(bundles.MAX_BUNDLE_BYTES + 1))


@pytest.mark.parametrize("inside_arrays", [False, True])
def test_a_bundle_that_unpacks_to_too_much_is_refused(packed, monkeypatch, inside_arrays):
    monkeypatch.setattr(bundles, "MAX_UNPACKED_BYTES", 2**22)
    content = bytes(2**22 - 100)
    if inside_arrays:
        content = swapped(members_of(packed)["0/arrays.npz"], "big.npy", content)

    with pytest.raises(InputError, match="unpacks to over 4 MB"):
        bundles.unpack(swapped(packed, "0/arrays.npz", content))


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickle_is_never_run(packed, tmp_path):
    payload = Touches(tmp_path / "ran")
    np.savez(arrays := io.BytesIO(), calibration=np.array([payload]))

    for content in (pickle.dumps(payload), swapped(packed, "0/arrays.npz", arrays.getvalue())):
        with pytest.raises(InputError, match="damaged"):
            bundles.unpack(content)
    assert not payload.path.exists()


def test_a_graph_cannot_read_a_file_on_the_server(with_graph, tmp_path, monkeypatch):
    model = onnx.load_from_string(members_of(with_graph)["0/classifier.onnx"])
    tensor = model.graph.initializer[0]
    (tmp_path / "private").write_bytes(onnx.numpy_helper.to_array(tensor).tobytes())
    monkeypatch.chdir(tmp_path)
    tensor.ClearField("int64_data")
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="private")

    with pytest.raises(InputError, match="another file"):
        bundles.unpack(swapped(with_graph, "0/classifier.onnx", model.SerializeToString()))


def test_a_graph_cannot_loop(with_graph):
    model = onnx.load_from_string(members_of(with_graph)["0/classifier.onnx"])
    body = helper.make_graph([], "body", [], [])
    model.graph.node.append(helper.make_node("Loop", ["", ""], ["never"], body=body))

    with pytest.raises(InputError, match="loop"):
        bundles.unpack(swapped(with_graph, "0/classifier.onnx", model.SerializeToString()))


def test_a_model_is_not_used_on_another_room_or_signal():
    bundle = replace(tagging.bundle(), models={"room 1": tagging.model()})

    with pytest.raises(InputError, match="knows only room 1"):
        bundle.model_for(replace(tagging.trial(0), room="room 2"))
    with pytest.raises(InputError, match="reads rfid signals"):
        bundle.model_for(replace(tagging.trial(0), signal=IMU))
