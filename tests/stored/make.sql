-- The databases in this folder were made by these statements. They use every kind of change, of
-- value and of stored state, and give the same rows whenever they are run.
CREATE TABLE gone (n INTEGER);
CREATE TABLE hits (
  ts TIMESTAMP NOT NULL, site VARCHAR DEFAULT 'docs', visitor INTEGER, bytes BIGINT, ms DOUBLE,
  doc JSON, spare INTEGER
) PARTITION BY day(ts) CLUSTER BY (site) WITH (retention = '1000 years');
CREATE ROLLUP hits_daily AS
SELECT date_trunc('day', ts, 'Asia/Kolkata') AS day, upper(site) AS site, count(*) AS hits,
       sum(bytes) FILTER (WHERE visitor > 3) AS bytes, min(ms) AS fastest, avg(bytes) AS mean,
       arg_max(visitor, ts) AS latest, round(stddev(ms), 6) AS spread,
       approx_count_distinct(visitor) AS visitors,
       theta_estimate(theta_sketch(visitor)) AS visitors_again, approx_quantile(ms, 1) AS slowest,
       approx_top_k(site, 1) AS top
FROM hits WHERE visitor <> 5 GROUP BY ALL;
CREATE VIEW slow AS SELECT ts, ms FROM hits WHERE ms > 60;
INSERT INTO hits
SELECT TIMESTAMP '2026-01-01' + to_minutes(i * 9), 'site' || i % 2, i % 11, nullif(i * i, 4), i / 8,
       '{"page": ' || i || '}', i
FROM range(600) t(i);

CREATE TABLE kinds (
  id INTEGER, b BOOLEAN, t TINYINT, s SMALLINT, u UBIGINT, r REAL, d DOUBLE, narrow DECIMAL(9,2),
  wide DECIMAL(30,4), bytes BLOB, day DATE, span INTERVAL, tag UUID, list VARCHAR[], nested INTEGER[][]
);
INSERT INTO kinds VALUES
  (1, true, -128, 32767, '18446744073709551615', 1.5, 3.141592653589793, -12.34,
   '12345678901234567890.1234', 'a\x00b', '1969-12-31', '1 month 2 days 3 seconds',
   'f47ac10b-58cc-4372-a567-0e02b2c3d479', ['é', NULL, ''], [[1], [], [2, 3]]);
INSERT INTO kinds (id, d) VALUES (2, 'NaN');
CHECKPOINT;

-- What follows stays in the log.
DROP TABLE gone;
INSERT INTO kinds SELECT id + 10, * EXCLUDE (id) FROM kinds;
DELETE FROM kinds WHERE id = 12;
DELETE FROM hits WHERE visitor = 7 AND ts >= '2026-01-04';
ALTER TABLE hits DROP EVENTS BEFORE TIMESTAMP '2026-01-02';
ALTER TABLE hits DROP COLUMN spare;
ALTER TABLE hits ADD COLUMN region VARCHAR DEFAULT 'eu';
BEGIN;
INSERT INTO hits (ts, visitor, bytes, ms) VALUES ('2026-01-05', 1, 2, 3);
COMMIT WITH (source = 'feed/0', after = 0, position = 42);
