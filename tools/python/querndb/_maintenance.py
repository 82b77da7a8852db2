"""Failures of background work."""

import dataclasses
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Any

from querndb._errors import Code, DatabaseError, error_for
from querndb._library import MaintenanceCallback


@dataclasses.dataclass(frozen=True)
class MaintenanceFailure:
    """Nothing committed is lost, and the work is tried again."""

    table: str | None  # None for work on the database as a whole.
    work: str  # "seal", "compaction", "retention", "checkpoint" or "cleanup".
    error: DatabaseError
    time: datetime


def to_c_callback(callback: Callable[[MaintenanceFailure], object]) -> object:
    def report(_: object, pointer: Any) -> None:
        failure = pointer.contents
        error = error_for(Code(failure.code), failure.message.decode(errors="replace"))
        time = datetime.fromtimestamp(0, timezone.utc) + timedelta(microseconds=failure.time)
        table = failure.table.decode() or None
        callback(MaintenanceFailure(table, failure.work.decode(), error, time))

    return MaintenanceCallback(report)
