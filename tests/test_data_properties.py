"""Whatever a file holds, the reader gives finite records or a SojournError."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sojourn.base.errors import SojournError
from sojourn.inference.data import Data, Statistics, read_data, read_table

SAMPLES = [
    b"replicate,time,X,Y,dose,notes\n1,0,1,0,1,ok\n2,0,1,0,1,\n1,2.5,4,3,1,\n2,2.5,6,NA,1,lost\n",
    b"time;statistic;variable;other;value;error\n1;mean;X;;1,5;0,1\n1;covariance;X;Y;-2;0,5\n",
    b"time\tX\n1\t2\n1\t3\n",
]
PIECES = b'|,|;|\t|\n|\r|"|\0|\xff\xfe|\xb5|\xc2\xb2|-|.|(h)|NA|1e308|1,234|0|time|x|dose|variance| '.split(b"|")
EDITS = st.tuples(st.integers(0, 100), st.integers(0, 12), st.sampled_from(PIECES) | st.binary(max_size=4))


def use_in_every_way(path):
    with contextlib.suppress(SojournError):
        assert all(np.isfinite(values).all() for values in read_table(path).values())
    with contextlib.suppress(SojournError):
        data = read_data(path)
        assert Data.from_bytes(data.to_bytes()).digest == data.digest
        assert repr(data).startswith("Data")
        for noisy in (False, True):
            with contextlib.suppress(SojournError):
                records = data.conditions(observables=("X", "Y"), parameters=("dose",), noisy=noisy)
                assert records
                for record in (record for record in records if isinstance(record, Statistics)):
                    assert np.isfinite([record.time, record.value, record.error]).all()
                    assert (record.error > 0).all()


@pytest.mark.filterwarnings("ignore::sojourn.runtime.errors.SojournWarning", "error::RuntimeWarning")
@settings(max_examples=300)
@given(sample=st.sampled_from(SAMPLES), edits=st.lists(EDITS, max_size=4))
def test_damaged_files_raise_only_sojourn_errors(tmp_path_factory, sample, edits):
    for position, length, piece in edits:
        sample = sample[:position] + piece + sample[position + length :]
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(sample)
    use_in_every_way(path)
