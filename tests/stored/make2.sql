-- The databases of version 2 were made by make.sql and then by these statements, which use what
-- that version added.
CREATE MACRO cents(x) AS (x * 100)::BIGINT;

CREATE TABLE usage (
  ts TIMESTAMP NOT NULL, tenant INTEGER, id UUID, revision INTEGER NOT NULL, units INTEGER,
  price DOUBLE, opens TIME, counts JSON, PRIMARY KEY (tenant, id)
) PARTITION BY day(ts) CLUSTER BY (tenant)
  WITH (on_conflict = 'replace', version = 'revision', key_retention = '1000 years');
CREATE ROLLUP usage_daily AS
SELECT ts::DATE AS day, tenant, sum(cents(price)) AS cents, max(units, 2) AS most,
       round(skewness(units), 6) AS skew, bitmap_agg(units) AS sizes,
       approx_quantile(price, 0.5) AS typical, counter_increase(ts, units) AS rise
FROM usage GROUP BY ALL;
CREATE ROLLUP usage_counts AS
SELECT ts::DATE AS day, c.key, sum(c.value::INTEGER) AS total
FROM usage, json_each(counts) c GROUP BY ALL;
CREATE POLICY own_usage ON usage USING (tenant = current_tenant());
INSERT INTO usage
SELECT TIMESTAMP '2026-02-01' + to_minutes(i * 4), i % 3, md5(i::VARCHAR)::UUID, 1, i * i % 101, i / 4,
       TIME '08:00' + to_seconds(i), '{"reads": ' || i || ', "scans": ' || i % 2 || '}'
FROM range(1000) t(i);
ALTER TABLE usage DROP EVENTS BEFORE '2026-02-02';
CREATE OR REPLACE ROLLUP usage_counts AS
SELECT date_trunc('hour', ts) AS hour, c.key, sum(c.value::INTEGER) AS total, max(c.value::INTEGER) AS most
FROM usage, json_each(counts) c GROUP BY ALL;

-- Each column is stored in another way.
CREATE TABLE encodings AS
SELECT i // 900 AS runs, if(i % 700 = 0, i * 99991, i % 3) AS outliers, i * i AS rising,
       if(i % 500 = 1, i / 7, hash(i) % 10000 / 100) AS decimals,
       (hash(i % 2100) % 1000000000)::BIGINT AS scattered,
       'page/' || hash(i % 3000) AS path,
       repeat('a long line ', 20) || i AS line
FROM range(4200) t(i);
CHECKPOINT;
INSERT INTO floats VALUES (100);
CREATE SNAPSHOT early;
CREATE SNAPSHOT mistaken;
CHECKPOINT;

-- What follows stays in the log.
INSERT INTO usage VALUES ('2026-02-03 12:00', 1, md5('400')::UUID, 2, 500, 1.25, NULL, '{"writes": 1}');
UPDATE usage SET units = 7 WHERE tenant = 2 AND id = md5('500')::UUID;
DELETE FROM usage WHERE tenant = 0 AND id = md5('600')::UUID;
DELETE FROM usage WHERE tenant = 0 AND id = md5('603')::UUID;
CREATE SNAPSHOT late;
DROP SNAPSHOT mistaken;
DROP TABLE encodings;
RESTORE TABLE encodings FROM SNAPSHOT early;
ALTER SOURCE 'feed/1' SET (position = 7);
ALTER SOURCE 'feed/2' SET (position = 8);
DROP SOURCE 'feed/1';
INSERT INTO kinds SELECT id + 20, * EXCLUDE (id) FROM kinds;
DELETE FROM kinds WHERE id = 22;
