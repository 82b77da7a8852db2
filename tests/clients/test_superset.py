"""Superset, through the web API that its pages use, against a read-only server."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

import local_server
import pytest

SCHEMA = """
    CREATE TABLE ads (ts TIMESTAMP NOT NULL, id BIGINT PRIMARY KEY, country VARCHAR, spend INTEGER)
      PARTITION BY month(ts);
    CREATE ROLLUP ads_hourly AS
      SELECT date_trunc('hour', ts) AS hour, country, sum(spend) AS spend FROM ads GROUP BY ALL;
    CREATE VIEW countries AS SELECT DISTINCT country FROM ads;
    INSERT INTO ads SELECT TIMESTAMP '2024-11-01' + to_seconds(i * 40001), i,
      ['US', 'IN'][1 + i % 2], i FROM range(1000) t(i)"""
EVENTS = [
    (datetime(2024, 11, 1, tzinfo=UTC) + timedelta(seconds=i * 40001), i) for i in range(1000)
]
FROM, TO = datetime(2024, 12, 3, tzinfo=UTC), datetime(2026, 1, 20, tzinfo=UTC)


def day(time: datetime) -> datetime:
    return time.replace(hour=0, minute=0, second=0)


GRAINS: dict[str, Callable[[datetime], datetime]] = {
    "PT1S": lambda time: time,
    "PT1M": lambda time: time.replace(second=0),
    "PT1H": lambda time: time.replace(minute=0, second=0),
    "P1D": day,
    "P1W": lambda time: day(time) - timedelta(time.weekday()),
    "P1M": lambda time: day(time).replace(day=1),
    "P3M": lambda time: day(time).replace(day=1, month=(time.month - 1) // 3 * 3 + 1),
    "P1Y": lambda time: day(time).replace(day=1, month=1),
}


@pytest.fixture
def superset(tmp_path: Path) -> Iterator[Any]:
    """A new Superset in this process, and a client of it that has logged in."""
    config = tmp_path / "config.py"
    config.write_text(
        "SECRET_KEY = 'only for this test'\nWTF_CSRF_ENABLED = TALISMAN_ENABLED = False"
    )
    os.environ.update(SUPERSET_HOME=str(tmp_path), SUPERSET_CONFIG_PATH=str(config))
    from superset.app import create_app

    app = create_app()
    from superset import appbuilder, db, security_manager

    with app.app_context():
        appbuilder.sm.user_model.metadata.create_all(db.engine)
        appbuilder.add_permissions(update_perms=True)
        security_manager.sync_role_definitions()
        role = security_manager.find_role("Admin")
        security_manager.add_user("admin", "A", "B", "admin@example.com", role, "admin")
    client = app.test_client()
    login = call(client, "security/login", username="admin", password="admin", provider="db")
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer " + login["access_token"]
    yield client


def call(superset: Any, path: str, **body: Any) -> Any:
    url = "/api/v1/" + path
    response = superset.post(url, json=body) if body else superset.get(url)
    if response.status_code >= 300:
        raise RuntimeError(response.text)
    return response.json


def series(superset: Any, dataset: int, grain: str) -> dict[float, int]:
    """What the line chart asks for."""
    axis = {"columnType": "BASE_AXIS", "sqlExpression": "ts", "label": "ts", "timeGrain": grain}
    spend = {"aggregate": "SUM", "column": {"column_name": "spend"}, "label": "spend"}
    query = {
        "columns": [axis | {"expressionType": "SQL"}],
        "metrics": [spend | {"expressionType": "SIMPLE"}],
        "filters": [{"col": "ts", "op": "TEMPORAL_RANGE", "val": f"{FROM:%F} : {TO:%F}"}],
        "row_limit": 10000,
    }
    source = {"id": dataset, "type": "table"}
    answer = call(superset, "chart/data", datasource=source, queries=[query], force=True)
    return {row["ts"] / 1000: row["spend"] for row in answer["result"][0]["data"]}


def expected_series(grain: str) -> dict[float, int]:
    sums: Counter[float] = Counter()
    for time, spend in EVENTS:
        if FROM <= time < TO:
            sums[GRAINS[grain](time).timestamp()] += spend
    return dict(sums)


def test_superset(superset: Any, tmp_path: Path) -> None:
    folder = tmp_path / "database"
    local_server.run_sql(folder, SCHEMA)
    with local_server.running(folder) as server:
        uri = f"postgresql://quern:{quote(local_server.PASSWORD)}@127.0.0.1:{server.port}/quern"
        database = call(superset, "database/", database_name="quern", sqlalchemy_uri=uri)["id"]
        assert "public" in call(superset, f"database/{database}/schemas/")["result"]
        tables = call(superset, f"database/{database}/tables/?q=(schema_name:public)")["result"]
        assert [table["value"] for table in tables] == ["ads", "ads_hourly", "countries"]
        table = call(superset, f"database/{database}/table_metadata/?name=ads&schema=public")
        assert [column["name"] for column in table["columns"]] == ["ts", "id", "country", "spend"]

        dataset = call(superset, "dataset/", database=database, schema="public", table_name="ads")
        for grain in GRAINS:
            assert series(superset, dataset["id"], grain) == expected_series(grain), grain

        local_server.run_sql(folder, "ALTER TABLE ads DROP EVENTS BEFORE TIMESTAMP '2026-06-01'")
        for grain in list(GRAINS)[2:]:
            assert series(superset, dataset["id"], grain) == expected_series(grain), grain
        with pytest.raises(RuntimeError, match="events"):
            series(superset, dataset["id"], "PT1M")
