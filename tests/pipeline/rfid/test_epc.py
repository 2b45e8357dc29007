import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import InputError
from pipeline.rfid.epc import WISP_5, Layout


def test_a_wisps_sample_and_id_are_read_from_its_epc():
    epc = bytes.fromhex("0b00c000800060000000002a")

    assert Layout.parse(WISP_5).decode(epc) == ("002a", [0, 1, -0.5])
    assert Layout.parse(f"{WISP_5}, FLIP=z").decode(epc) == ("002a", [0, 1, 0.5])


def test_the_ordinary_tags_of_a_real_reader_are_not_sensors(dataset):
    reports = [json.loads(f.read_text()) for f in dataset("llrp").glob("ROAccessReport*.json")]
    epcs = [base64.b64decode(tag["EPC96"]["EPC"]) for r in reports for tag in r["TagReportData"]]

    assert {Layout.parse(WISP_5).decode(epc) for epc in epcs} == {None}


@given(st.binary(max_size=20))
def test_any_epc_is_a_sample_or_another_kind_of_tag(rest):
    assert (Layout.parse(WISP_5).decode(b"\x0b" + rest) is None) == (len(rest) < 11)


@pytest.mark.parametrize("text", ["", "wisp", f"{WISP_5} per_g=0", f"{WISP_5} colour=red"])
def test_a_wrong_layout_is_refused(text):
    with pytest.raises(InputError):
        Layout.parse(text)
