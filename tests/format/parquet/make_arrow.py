"""Writes the arrow-*.parquet files of this folder, which seed the fuzzer. Run it with pyarrow."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = range(40)
TABLE = pa.table(
    {
        "b": [n % 3 == 0 for n in ROWS],
        "n": [None if n % 7 == 0 else n * n - 90 for n in ROWS],
        "s": [f"row {n // 3}" for n in ROWS],
        "fixed": pa.array([b"k%02d" % (n // 2) for n in ROWS], pa.binary(3)),
        "f": [n / 4 for n in ROWS],
        "took": pa.array(ROWS, pa.duration("ms")),
        "l": [list(range(n % 4)) for n in ROWS],
    }
)
ENCODINGS = {
    "n": "DELTA_BINARY_PACKED",
    "s": "DELTA_BYTE_ARRAY",
    "fixed": "BYTE_STREAM_SPLIT",
    "f": "BYTE_STREAM_SPLIT",
}
SMALL_PAGES = {"compression": "none", "write_batch_size": 25, "data_page_size": 1}
HERE = Path(__file__).parent

pq.write_table(TABLE, HERE / "arrow-dictionary.parquet", **SMALL_PAGES)
pq.write_table(
    TABLE,
    HERE / "arrow-encodings.parquet",
    data_page_version="2.0",
    use_dictionary=False,
    column_encoding=ENCODINGS,
    **SMALL_PAGES,
)
