"""Writing a file whole."""

import random

from typeir._support.files import writing


def test_a_file_that_goes_to_the_disk_in_parts_is_whole(tmp_path):
    data = random.Random(0).randbytes(3_000_017)
    (tmp_path / "in").touch()
    with (tmp_path / "in").open("rb") as source, writing(str(tmp_path / "out"), source) as write:
        for _ in range(7):
            write(memoryview(data))
    assert (tmp_path / "out").read_bytes() == data * 7
