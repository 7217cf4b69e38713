"""Past a limit, the refusal is quick, takes little memory and names the limit."""

import gzip
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from embedder.base import limits

READ_UNDER_A_CAP = """
import resource, sys
from embedder.base import limits
from embedder.errors import EmbedderError
from embedder.tables.reading import read_table

limits.MAX_UNPACKED_BYTES //= 10
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
for path in sys.argv[1:]:
    try:
        print(read_table(path))
    except EmbedderError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with setrlimit")
def test_refusals_under_a_cap_on_memory_and_time(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(limits.MAX_UPLOAD_BYTES + 1)
    (tmp_path / "bomb").write_bytes(gzip.compress(b"a,1\n" * 2**18) * 5_000)
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("table.csv", "a,b\n")
        archive.filelist[0].file_size = 2**31 - 1
    (tmp_path / "wide").write_text("a," * 1_000_000 + "\n")
    (tmp_path / "cell").write_text("a,b\n" + "x" * 100_001 + ",1\n")
    (tmp_path / "line").write_bytes(gzip.compress(b"x" * 2**20) * 100)
    (tmp_path / "open").write_text('a,b\n"x,1\n' + "y,2\n" * 200_000)
    (tmp_path / "sparse").write_text("a," * 4_000 + "a\n" + "1," * 4_000 + "1\n" + "x\n" * 200_000)
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["ZZ100000"] = 1
    workbook.save(tmp_path / "sheet")
    repeated = pa.DictionaryArray.from_arrays([0] * 50_000, ["x" * 90_000])
    pq.write_table(pa.table({"text": repeated}), tmp_path / "coded", store_schema=False)
    expected = {
        "coded": "limit is 200 MB once unpacked",
        "huge": "limit is 1,000 MB",
        "bomb": "limit is 200 MB once unpacked",
        "zip": "limit is 200 MB once unpacked",
        "wide": f"limit is {limits.MAX_COLUMNS:,} columns",
        "cell": "limit is 100,000 characters",
        "line": "100,000 characters in a cell",
        "open": "limit is 100,000 characters",
        "sparse": "header",
        "sheet": "limit is 20,000,000 cells",
    }
    paths = [tmp_path / name for name in expected]
    child = subprocess.run(
        [sys.executable, "-c", READ_UNDER_A_CAP, *paths], capture_output=True, text=True, timeout=60
    )
    assert child.returncode == 0, child.stderr
    for phrase, message in zip(expected.values(), child.stdout.splitlines(), strict=True):
        assert phrase in message
