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

CREATE TABLE blocks AS
SELECT i::INTEGER AS n, if(i < 131072, ['a', 'z'][i % 2 + 1], 'm' || hash(i) % 1000) AS word,
       [-9000000000000000000, 1, 7000000000000000000][i % 3 + 1] AS far,
       if(i < 131072, NULL, (hash(i) % 8)::INTEGER) AS bits, NULL::VARCHAR AS nothing
FROM range(131500) t(i);
CREATE TABLE floats AS SELECT (i - 20) / 7 AS x FROM range(40) t(i);

CREATE TABLE days (day DATE NOT NULL, n INTEGER, x DOUBLE, seen TIMESTAMP DEFAULT now() - INTERVAL 1 DAY)
  PARTITION BY month(day) WITH (keep_events = false);
CREATE ROLLUP days_all AS
SELECT time_bucket(INTERVAL 2 MONTH, day) AS months, count(DISTINCT n) AS exact, max(n::VARCHAR) AS top,
       sum(x) AS total, product(sign(x)) AS signs, bit_and(n) AS ands, bit_or(n) AS ors, bit_xor(n) AS xors,
       arg_min([x], n::DECIMAL(30,2)) AS low, first(n ORDER BY x DESC) AS head, round(corr(x, n), 6) AS r,
       sessions(n, 2) AS runs, bloom_filter(n, 100, 0.01) AS bloom, hll_sketch(n, 4) AS hll,
       theta_sketch(n, 4) AS theta, approx_quantile(x, 1, 8) AS kll, max(hash(n, x, day, [n::UBIGINT])) AS h
FROM days GROUP BY ALL;
INSERT INTO days (day, n, x) SELECT DATE '2026-01-01' + i % 90, i * i % 1009, i - 99.5 FROM range(600) t(i);
CHECKPOINT;

-- What follows stays in the log.
DELETE FROM blocks WHERE n IN (7, 70000);
ALTER TABLE blocks ALTER COLUMN n TYPE DECIMAL(20,2);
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
