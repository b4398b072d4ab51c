"""Whatever a file holds, the reader gives finite records or a SojournError."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sojourn.base.errors import SojournError
from sojourn.base.options import CountOptions
from sojourn.inference.data import Data, read_data, read_table

SAMPLES = [
    b"replicate,time,X,Y,dose,notes\n1,0,1,0,1,ok\n2,0,1,0,1,\n1,2.5,4,3,1,\n2,2.5,6,NA,1,lost\n",
    b"time;statistic;variable;other;value;error\n1;mean;X;;1,5;0,1\n1;covariance;X;Y;-2;0,5\n",
    b"time\tX\n1\t2\n1\t3\n",
]
PIECES = b'|,|;|\t|\n|\r|"|\0|\xff\xfe|\xb5|\xc2\xb2|-|.|(h)|NA|1e308|1,234|0|time|x|dose|variance| '.split(b"|")
PIECES += [b"1", b"7", b"25", b"e3"]


def summaries(data):
    records = data.statistics(("X", "Y"), ("dose",), CountOptions())
    assert records
    for record in records:
        assert np.isfinite([record.time, record.value, record.error]).all() and (record.error > 0).all()


def measurements(data):
    records = data.measurements(("X", "Y"), ("dose",))
    assert records
    for record in records:
        assert np.isfinite(record.time).all() and np.isfinite(record.values).any(axis=1).all()


def stored(data):
    assert Data.from_bytes(data.to_bytes()).digest == data.digest and repr(data).startswith("Data")


def plain_table(path):
    assert all(np.isfinite(values).all() for values in read_table(path).values())


USES = {
    "summaries": lambda path: summaries(read_data(path)),
    "measurements": lambda path: measurements(read_data(path)),
    "stored": lambda path: stored(read_data(path)),
    "plain table": plain_table,
}


@pytest.mark.filterwarnings("ignore::sojourn.SojournWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("use", USES)
def test_damaged_files_are_read_or_refused_with_their_name(tmp_path, use):
    random = np.random.default_rng(0)
    path = tmp_path / "damaged.csv"
    read = refused = 0
    for trial in range(600):
        content = SAMPLES[trial % len(SAMPLES)]
        for _ in range(random.integers(1, 4)):
            place = random.integers(len(content))
            piece = PIECES[random.integers(len(PIECES))] if random.random() < 0.8 else random.bytes(2)
            content = content[:place] + piece + content[place + random.choice([0, 1, 1, 9]) :]
        path.write_bytes(content)
        try:
            USES[use](path)
            read += 1
        except SojournError as error:
            assert path.name in str(error)
            refused += 1
    assert read >= 20 and refused >= 20


@given(
    rows=st.lists(st.tuples(st.floats(0, 1e6), st.floats(-1e9, 1e9)), min_size=1, max_size=9),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_numbers_come_back_as_they_were_written(tmp_path_factory, rows, delimiter, ending):
    lines = [f"time{delimiter}X", *(f"{time:.17e}{delimiter}{value:.17e}" for time, value in rows)]
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_bytes(ending.join(lines).encode())
    assert list(read_data(path).to_frame().itertuples(index=False, name=None)) == sorted(rows)
