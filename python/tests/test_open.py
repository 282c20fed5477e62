"""Opening inputs, their options, and what goes wrong."""

import multiprocessing
import re
from datetime import date, timedelta, timezone
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import pytest

import syncline
from command import run, run_json

STRANGERS = ["samples/ptp-slew", "samples/kvm-two-guests/host-db.dat"]


def test_check_is_what_the_command_prints() -> None:
    check = syncline.open(Path("samples/ptp-slew")).check(detail=True)
    assert check.passed and check.to_dict() == run_json("check", "--detail", "samples/ptp-slew")
    assert f"{check}\n" == run("check", "--detail", "samples/ptp-slew")
    check.plot("offset.svg")
    assert "<svg" in Path("offset.svg").read_text()


@pytest.mark.parametrize(
    ("sample", "options", "flags"),
    [
        ("ptp-slew", {"reference": "host-web.dat", "blind": True}, "--reference host-web.dat --blind"),
        ("ptp-slew", {"name": {"host.dat": "a"}, "max_drift": 500}, "--name host.dat=a --max-drift 500"),
        (
            "ptp-slew",
            {"vcpu": {"host-web.dat": {0: 128}}, "blind": True},
            "--vcpu host-web.dat:0=128 --blind",
        ),
        ("ptp-slew", {"offset": {"host-web.dat": "12s"}}, "--offset host-web.dat=12s"),
        ("ptp-slew", {"same_clock": [("host.dat", "host-web.dat")]}, "--same-clock host.dat,host-web.dat"),
        ("lttng-two-clocks", {"rate": {"ust": 2.6e9}}, "--rate ust=2.6GHz"),
        ("perf-tod", {"log_tz": ZoneInfo("Asia/Tokyo")}, "--log-tz Asia/Tokyo"),
        ("perf-tod", {"log_tz": timezone(timedelta(hours=9))}, "--log-tz +09:00"),
        ("perf-tod", {"log_tz": {"shop.log": "+09:00"}}, "--log-tz shop.log=+09:00"),
    ],
)
def test_an_option_does_what_its_flag_does(sample: str, options: dict[str, Any], flags: str) -> None:
    path = f"samples/{sample}"
    with_option = syncline.check(path, **options).to_dict()
    assert with_option == run_json("check", path, *flags.split()) != syncline.check(path).to_dict()


def test_a_log_gets_what_its_timestamps_leave_out() -> None:
    Path("a.log").write_text("10:00:00.000001 one\n10:00:01.000001 two\n")
    first = syncline.open("a.log", log_date=date(2026, 3, 1), log_tz="UTC").events().to_polars()["wall"][0]
    assert first.isoformat() == "2026-03-01T10:00:00.000001+00:00"


def test_every_flag_for_reading_and_aligning_is_a_keyword() -> None:
    shared = run("check", "--help").partition("\nReading:")[2]
    flags = set(re.findall(r"^ +(?:-\w, )?--([\w-]+)", shared, re.MULTILINE)) - {"input"}
    assert len(flags) > 15
    keywords: dict[str, Any] = {flag.replace("-", "_"): None for flag in flags}
    assert syncline.check("samples/perf-tod/shop.log", **keywords).passed


def test_inputs_can_come_from_a_glob() -> None:
    recording = syncline.open(Path("samples/ptp-slew").glob("*.dat"))
    assert (recording.machines, len(recording.inputs), recording.unit) == (["host", "web"], 2, "ns")


def test_a_stranger_fails_open_and_check_says_why() -> None:
    with pytest.raises(syncline.UnplacedError, match="host-db.dat cannot be aligned"):
        syncline.open(STRANGERS)
    check = syncline.check(*STRANGERS)
    assert not check and check.to_dict()["inputs"][2]["refusal"]["remedy"]


def test_max_error_refuses_wide_bounds() -> None:
    recording = syncline.open("samples/ptp-slew", max_error="1us")
    assert not recording.check().passed
    with pytest.raises(syncline.OverLimitError, match="`max_error` allows 1"):
        recording.events()


def test_notices_are_warnings_at_the_callers_line() -> None:
    with pytest.warns(syncline.Notice, match="repaired") as caught:
        recording = syncline.open("samples/ptp-slew")
    assert caught[0].filename == __file__
    with pytest.warns(syncline.Notice, match="its end is used instead"):
        recording.events(until="+1h")


@pytest.mark.parametrize(
    ("inputs", "options", "error", "text"),
    [
        ([], {}, syncline.UsageError, "at least one file"),
        ([[]], {}, syncline.UsageError, "`inputs`: the list is empty"),
        ([7], {}, TypeError, "`inputs`"),
        (["missing.dat"], {}, syncline.ReadError, "missing.dat: No such file"),
        (["samples/perf-tod"], {"refrence": "x"}, TypeError, "Did you mean `reference`"),
        (
            ["samples/perf-tod"],
            {"reference": "x"},
            syncline.UsageError,
            "`reference`: `x` does not name an input",
        ),
        (["samples/perf-tod"], {"max_error": 5}, ValueError, "`max_error`: .* needs one of the units"),
        (["samples/perf-tod"], {"offset": "5ms"}, TypeError, "`offset`: expected a dict"),
        (["samples/perf-tod"], {"pair": [("a", "b", "c")]}, ValueError, "expected a list of pairs"),
        (["samples/perf-tod"], {"pair": [("a", "b")]}, ValueError, "patterns of `pair` need a group"),
    ],
)
def test_a_mistake_names_its_cause(
    inputs: list[Any], options: Any, error: type[Exception], text: str
) -> None:
    with pytest.raises(error, match=text):
        syncline.open(*inputs, **options)


def count_machines(path: str) -> int:
    return len(syncline.open(path).machines)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_can_open_inputs_and_pass_errors_back() -> None:
    assert count_machines("samples/ptp-slew") == 2
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(count_machines, ["samples/ptp-slew"]) == 2
        with pytest.raises(syncline.ReadError):
            pool.apply(count_machines, ["missing.dat"])
