import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from devices.compression import compress, expand
from pipeline.formats import reader_named

SHAPES = st.tuples(st.integers(1, 200), st.integers(1, 7))


@given(arrays(np.uint32, SHAPES))
def test_any_bits_come_back(bits):
    assert expand(compress(bits.view(np.float32))) == bits.tobytes()


@given(arrays(np.int16, SHAPES), st.floats(1e-6, 100))
def test_a_sensors_counts_come_back(counts, step):
    values = (counts * step).astype(np.float32)

    assert expand(compress(values)) == values.tobytes()


def test_a_real_minute_of_a_wearable_takes_under_a_third(dataset):
    reader = reader_named("hapt", {})
    minute = reader.read(reader.find([dataset("hapt")])[0], labels=False).samples[9000:12000]

    assert len(compress(minute.values)) < minute.values.nbytes / 2.7
    assert len(compress(minute.time_us)) < 100
