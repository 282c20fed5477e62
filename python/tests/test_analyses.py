"""Spans, paths and reports, beside the command's JSON."""

from typing import Any

import polars as pl
import pytest

import syncline
from command import run_json

REQUESTS: dict[str, Any] = {"begin": r"start request (\d+)", "end": r"finish request (\d+)"}
REQUEST_FLAGS = ["samples/tiers", "--begin", REQUESTS["begin"], "--end", REQUESTS["end"]]


def test_spans_are_those_that_latency_counts() -> None:
    recording = syncline.open("samples/tiers")
    report = run_json("latency", *REQUEST_FLAGS)
    assert recording.latency(**REQUESTS) == report
    spans = recording.spans(**REQUESTS).to_polars()
    assert len(spans) == report["groups"][0]["count"]
    assert spans.drop("group").head(5).to_dicts() == report["groups"][0]["worst"]


def test_spans_of_a_kind_are_grouped_and_filtered() -> None:
    recording = syncline.open("samples/tiers")
    report = run_json("latency", "samples/tiers", "--exits", "--by", "reason", "-m", "db")
    spans = recording.spans("exits", by="reason", machine="db").to_polars()
    assert dict(spans.group_by("group").len().rows()) == {it["name"]: it["count"] for it in report["groups"]}
    assert recording.span_kinds() == run_json("latency", "samples/tiers")["offers"]


def test_paths_have_the_steps_of_why() -> None:
    recording = syncline.open("samples/tiers")
    why = run_json("why", *REQUEST_FLAGS, "--worst", "3")
    assert recording.why(**REQUESTS, worst=3) == why
    steps = recording.paths(**REQUESTS, worst=3).to_polars()
    assert steps.select("span", "key", "begin", "end", "kind", "holder_comm").rows() == [
        (rank, span["key"], step["from"], step["to"], step["kind"], step["holder"]["comm"])
        for rank, span in enumerate(why["spans"])
        for step in span["path"]
    ]
    assert recording.paths(**REQUESTS, key=123).to_polars()["key"].unique().to_list() == ["123"]


def test_the_steps_of_many_paths_add_up_to_their_spans() -> None:
    recording = syncline.open("samples/kvm-two-guests")
    steps = recording.paths("wakeups", worst=30_000).to_arrow()
    assert len(steps.to_batches()) > 1
    totals = pl.DataFrame(steps).group_by("span").agg(pl.sum("length")).sort("span")["length"]
    assert totals.to_list() == recording.spans("wakeups").to_polars()["length"].to_list()


def test_stalls_are_what_the_command_prints() -> None:
    report = syncline.open("samples/tiers").stalls(by="name", machine="db", since="+0.5s")
    assert report == run_json("stalls", "samples/tiers", "--by", "name", "-m", "db", "--from", "+0.5s")


@pytest.mark.parametrize("choice", [{}, {"kind": "naps"}, {"begin": "a"}, {"kind": "exits", "name": "a"}])
def test_spans_need_exactly_one_kind(choice: dict[str, Any]) -> None:
    with pytest.raises(syncline.UsageError, match="choose one kind of span"):
        syncline.open("samples/perf-tod").spans(**choice)


def test_indexing_while_opening_changes_no_result() -> None:
    indexed = syncline.open("samples/tiers", index_while_opening=True)
    assert indexed.why(**REQUESTS) == syncline.open("samples/tiers").why(**REQUESTS)
