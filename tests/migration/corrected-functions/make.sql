-- Release 0.1.0 wrote the database beside this file: quern folder -f make.sql
-- It stays as it is. 1 March has the same events as 2 March, but only the rollups still hold them.
CREATE TABLE sales (ts TIMESTAMP NOT NULL, price DECIMAL(9,2), cents INTEGER, bytes BIGINT, rate DOUBLE,
                    step DOUBLE, due VARCHAR, year_text VARCHAR) PARTITION BY day(ts);

CREATE ROLLUP billing AS
SELECT time_bucket(INTERVAL 1 MONTH, ts, TIMESTAMP '2026-01-15') AS month, sum(price) AS total
FROM sales GROUP BY ALL;

CREATE ROLLUP dates AS
SELECT date_trunc('day', ts) AS day, due::DATE AS due, strptime(year_text, '%Y-%m-%d') AS parsed
FROM sales GROUP BY ALL;

CREATE ROLLUP rounded AS
SELECT date_trunc('day', ts) AS day, sum(round(rate, 2)) AS rate, max(printf('%.1f', price)) AS shown
FROM sales GROUP BY ALL;

CREATE ROLLUP quotients AS
SELECT date_trunc('day', ts) AS day, floor(price / 0.10) AS dimes, sum(cents / 100.0) AS dollars,
       sum(bytes / 1024) AS kib, sum(bytes::DOUBLE / 1e3) AS kb
FROM sales GROUP BY ALL;

CREATE ROLLUP steps AS SELECT date_trunc('day', ts) AS day, step FROM sales GROUP BY ALL;

CREATE ROLLUP plain AS
SELECT date_trunc('day', ts) AS day, avg(price) AS mean, sum(cents) AS cents FROM sales GROUP BY ALL;

INSERT INTO sales
SELECT ts, 0.30, 50, 512, 1.005, '0.0'::DOUBLE, '2026-03-01T00:00:00+02:00', '26-03-01' FROM (VALUES (TIMESTAMP '2026-03-01'), (TIMESTAMP '2026-03-02')) v(ts)
UNION ALL
SELECT ts, 0.35, 25, 512, 0.0, '-0.0'::DOUBLE, '2026-03-01T00:00:00+02:00', '26-03-01' FROM (VALUES (TIMESTAMP '2026-03-01'), (TIMESTAMP '2026-03-02')) v(ts);
CHECKPOINT;
ALTER TABLE sales DROP EVENTS BEFORE TIMESTAMP '2026-03-02';
