"""Long calls let other Python threads run, and Ctrl-C stops them."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import syncline

Reader = Callable[[syncline.Stream], object]

LINES = b"[1.000001] one\n[2.000001] two\n"


def press_ctrl_c() -> None:
    os.kill(os.getpid(), signal.SIGINT)


def test_another_thread_runs_during_a_call() -> None:
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        # More than a pipe holds, so the writer needs the GIL again while the call waits for the end.
        pool.submit(Path("pipe").write_bytes, b"".join(b"[%d.000001] line\n" % n for n in range(1, 20_001)))
        assert len(syncline.open("pipe").events().to_arrow()) == 20_000


def test_ctrl_c_ends_a_call_that_would_never_end_and_its_work_too() -> None:
    def feed_forever() -> None:
        with open("pipe", "wb", buffering=0) as pipe:
            press_ctrl_c()
            while pipe.write(LINES):
                time.sleep(0.001)

    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        feeding = pool.submit(feed_forever)
        with pytest.raises(KeyboardInterrupt):
            syncline.open("pipe")
        assert isinstance(feeding.exception(), BrokenPipeError)


@pytest.fixture(scope="module")
def long_log(tmp_path_factory: pytest.TempPathFactory) -> syncline.Recording:
    path = tmp_path_factory.mktemp("long") / "long.log"
    with path.open("w") as log:
        log.writelines(f"[{n // 1000}.{n % 1000:03}001] line {n} of a long log\n" for n in range(3_000_000))
    return syncline.open(path)


def bytes_read() -> int:
    return int(Path("/proc/self/io").read_text().split()[1])


def is_working() -> bool:
    try:
        return any(name.read_text() == "syncline-task\n" for name in Path("/proc/self/task").glob("*/comm"))
    except OSError:
        # A thread ended meanwhile.
        return is_working()


def wait_for_the_work_to_end() -> None:
    deadline = time.monotonic() + 60
    while is_working():
        assert time.monotonic() < deadline, "a thread of ours is left"
        time.sleep(0.01)


@pytest.mark.parametrize("name", ["all.parquet", "all.pftrace"])
def test_an_export_leaves_no_thread_behind(name: str) -> None:
    syncline.open("samples/ptp-slew").export(name)
    wait_for_the_work_to_end()


@contextmanager
def interrupted_early(recording: syncline.Recording) -> Iterator[None]:
    """Presses Ctrl-C once some of the input has been read, and checks that the rest is never read."""
    size, start = Path(recording.inputs[0]).stat().st_size, bytes_read()

    def press_when_under_way() -> None:
        while bytes_read() < start + size // 50:
            time.sleep(0.001)
        press_ctrl_c()

    threading.Thread(target=press_when_under_way, daemon=True).start()
    yield
    wait_for_the_work_to_end()
    assert bytes_read() - start < size


@pytest.mark.parametrize("read", [syncline.Stream.to_pandas, syncline.Stream.to_polars])
def test_ctrl_c_ends_the_reading_of_a_stream(long_log: syncline.Recording, read: Reader) -> None:
    with interrupted_early(long_log), pytest.raises(KeyboardInterrupt):
        read(long_log.events())
    assert len(long_log.events(limit=3).to_arrow()) == 3


@pytest.mark.parametrize("read", [pa.table, pl.DataFrame])
def test_ctrl_c_is_not_lost_in_another_librarys_error(long_log: syncline.Recording, read: Reader) -> None:
    with interrupted_early(long_log), pytest.raises(KeyboardInterrupt), suppress(Exception):
        read(long_log.events())


def test_ctrl_c_ends_a_duckdb_query(long_log: syncline.Recording) -> None:
    # On a thread of its own, DuckDB finishes the scan before it reports the signal.
    query = duckdb.connect(config={"threads": 1}).from_arrow(long_log.events()).aggregate("max(text)")
    with interrupted_early(long_log), pytest.raises((KeyboardInterrupt, RuntimeError)) as caught:
        with suppress(duckdb.Error):
            query.fetchall()
    # If DuckDB sees the signal first, it raises an error of its own.
    assert caught.type is KeyboardInterrupt or "interrupted" in str(caught.value)


def test_ctrl_c_during_an_export_leaves_no_file(long_log: syncline.Recording) -> None:
    with interrupted_early(long_log), pytest.raises(KeyboardInterrupt):
        long_log.export("all.parquet")
    assert os.listdir() == ["samples"]
