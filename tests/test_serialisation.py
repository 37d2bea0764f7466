"""The reader of the sandbox's messages takes any bytes."""

import contextlib
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from truegain._sandbox.inside import serialisation

PLAIN = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5)
TAGS = st.sampled_from(["dict", "bytes", "array", "frame", "column"])
FORGED = st.recursive(
    PLAIN | st.sampled_from([*serialisation.NUMBERS, *serialisation.LISTED]) | st.integers(0, 3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TAGS, inner, max_size=1),
)


def read(raw):
    stream = io.BytesIO(raw)
    return serialisation.read(lambda size: bytearray(stream.read(size)))


def message(text, binary=b""):
    return serialisation.LENGTHS.pack(len(text), len(binary)) + text + binary


@given(st.recursive(PLAIN | st.binary(), lambda inner: st.lists(inner) | st.dictionaries(TAGS | st.text(), inner)))
def test_values_arrive_as_they_were_sent(value):
    assert read(b"".join(serialisation.pack(value))) == value


def test_tables_arrive_as_they_were_sent():
    frame = pd.DataFrame({"x": [1.5, np.nan], "kind": ["서울", None]})
    pd.testing.assert_frame_equal(read(b"".join(serialisation.pack(frame))), frame)


@pytest.mark.parametrize("dtype", ["str", "string", "category"])
def test_texts_that_repeat_keep_their_type(dtype):
    frame = pd.DataFrame({"kind": pd.Series(["a", "서울", "a"], dtype=dtype)})
    pd.testing.assert_frame_equal(read(b"".join(serialisation.pack(frame))), frame)


def test_a_list_is_no_text():
    with pytest.raises(serialisation.BadMessage):
        read(message(b'{"frame":[["kind"],[{"column":["str",["a",["b"]]]}]]}'))


@given(FORGED.map(lambda value: json.dumps(value).encode()) | st.binary(), st.binary(max_size=32))
def test_any_message_is_a_plain_value_or_is_refused(text, binary):
    with contextlib.suppress(serialisation.BadMessage):
        value = read(message(text, binary))
        assert value is None or isinstance(value, int | float | str | bytes | list | dict | np.ndarray | pd.DataFrame)


@pytest.mark.parametrize(
    "raw",
    [serialisation.LENGTHS.pack(2**60, 0), message(b"[" * 10**5), message(b'{"array":["float64",[1000000000]]}')],
    ids=len,
)
def test_a_huge_or_deep_message_is_refused(raw):
    with pytest.raises(serialisation.BadMessage):
        read(raw)
