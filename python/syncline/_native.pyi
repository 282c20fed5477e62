from collections.abc import Iterable, Sequence
from datetime import date, datetime, tzinfo
from os import PathLike
from pathlib import Path
from typing import Any, Literal, SupportsIndex, TypeAlias, TypedDict, final, type_check_only

from typing_extensions import Unpack

__all__ = ["Check", "Recording", "Stream", "__version__", "check", "open"]

__version__: str

_Path: TypeAlias = str | PathLike[str]
_Names: TypeAlias = str | Iterable[str]
_Zone: TypeAlias = str | tzinfo
_Moment: TypeAlias = SupportsIndex | str | datetime
_Kind: TypeAlias = Literal["timers", "timer_interrupts", "wakeups", "exits", "interrupts", "syscalls"]
_Unit: TypeAlias = Literal["ns", "ticks"]
_LogUnit: TypeAlias = Literal["s", "ms", "us", "ns"]
_LogClock: TypeAlias = Literal["realtime", "monotonic", "boot", "raw", "tai", "perf"]

@type_check_only
class _Options(TypedDict, total=False):
    reference: _Path | None
    blind: bool | None
    max_error: str | None
    max_drift: str | float | None
    offset: dict[str, str] | None
    rate: dict[str, str] | dict[str, float] | None
    same_clock: Iterable[Sequence[_Path]] | None
    vcpu: dict[str, dict[int, int]] | None
    pair: Iterable[tuple[str, str]] | None
    name: dict[str, str] | None
    log_tz: _Zone | dict[str, str] | dict[str, tzinfo] | None
    log_year: int | dict[str, int] | None
    log_date: str | date | dict[str, str] | dict[str, date] | None
    log_unit: _LogUnit | dict[str, _LogUnit] | None
    log_clock: _LogClock | dict[str, _LogClock] | None
    time_format: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    symfs: _Path | None
    kallsyms: _Path | None
    index_while_opening: bool | None

@type_check_only
class _Scope(TypedDict, total=False):
    since: _Moment | None
    until: _Moment | None
    around: str | None
    before: str | None
    after: str | None
    tz: _Zone | None
    machine: _Names | None
    cpu: int | str | Iterable[int | str] | None
    thread: int | str | Iterable[int | str] | None

@type_check_only
class _Filters(_Scope, total=False):
    event: _Names | None
    skip_event: _Names | None
    filter: str | None
    grep: str | None

@type_check_only
class _SpanFilters(_Filters, total=False):
    begin: str | None
    end: str | None
    name: str | None

def open(*inputs: _Path | Iterable[_Path], **options: Unpack[_Options]) -> Recording: ...
def check(*inputs: _Path | Iterable[_Path], detail: bool = False, **options: Unpack[_Options]) -> Check: ...

@final
class Check:
    @property
    def passed(self) -> bool: ...
    def to_dict(self) -> dict[str, Any]: ...
    def plot(self, path: _Path) -> None: ...
    def __bool__(self) -> bool: ...

@final
class Stream:
    @property
    def columns(self) -> list[str]: ...
    def to_pandas(self) -> Any: ...
    def to_polars(self) -> Any: ...
    def to_arrow(self) -> Any: ...
    def __arrow_c_schema__(self) -> object: ...
    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...

@final
class Recording:
    @property
    def unit(self) -> _Unit: ...
    @property
    def inputs(self) -> list[str]: ...
    @property
    def machines(self) -> list[str]: ...
    def check(self, *, detail: bool = False) -> Check: ...
    def events(
        self, *, columns: _Names | None = None, limit: int | None = None, **filters: Unpack[_Filters]
    ) -> Stream: ...
    def spans(
        self, kind: _Kind | None = None, *, by: _Names | None = None, **filters: Unpack[_SpanFilters]
    ) -> Stream: ...
    def paths(
        self,
        kind: _Kind | None = None,
        *,
        worst: int = 1,
        key: str | int | None = None,
        **filters: Unpack[_SpanFilters],
    ) -> Stream: ...
    def why(
        self,
        kind: _Kind | None = None,
        *,
        worst: int = 1,
        key: str | int | None = None,
        **filters: Unpack[_SpanFilters],
    ) -> dict[str, Any]: ...
    def span_kinds(self) -> list[dict[str, Any]]: ...
    def latency(
        self,
        kind: _Kind | None = None,
        *,
        by: _Names | None = None,
        worst: int = 5,
        **filters: Unpack[_SpanFilters],
    ) -> dict[str, Any]: ...
    def stalls(
        self,
        *,
        by: Literal["thread", "process", "name", "vcpu"] = "thread",
        worst: int = 100,
        **filters: Unpack[_Scope],
    ) -> dict[str, Any]: ...
    def convert(
        self, input: _Path, stamps: Iterable[SupportsIndex | None], *, cpu: int | None = None
    ) -> Stream: ...
    def export(
        self,
        path: _Path,
        kind: _Kind | None = None,
        *,
        format: Literal["perfetto", "trace-dat", "parquet", "otlp", "folded"] | None = None,
        force: bool = False,
        worst: int = 1,
        **filters: Unpack[_SpanFilters],
    ) -> list[Path]: ...
