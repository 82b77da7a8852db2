-- Run this from the project's root, as `tools/run demo` does.

.print Loading every flight out of New York in 2013. The rollup is kept up as they go in.
CREATE TABLE flights (
  time_hour TIMESTAMP NOT NULL, carrier VARCHAR, origin VARCHAR, dest VARCHAR,
  distance INTEGER, dep_delay INTEGER, arr_delay INTEGER
) PARTITION BY month(time_hour) CLUSTER BY (carrier);

CREATE ROLLUP flights_daily AS
SELECT date_trunc('day', time_hour) AS day, carrier, origin, avg(dep_delay) AS delay,
       max(dep_delay) AS worst, sum(distance) AS miles
FROM flights GROUP BY ALL;

.timer on
COPY flights FROM 'examples/flights/flights.csv.gz';
.timer off
COMPACT flights;

.print
.print What the rollup saves:
SELECT t.rows AS events, r.rows AS rollup_rows, t.rows // r.rows AS times_fewer,
       t.bytes // 1000 AS events_kb, r.bytes // 1000 AS rollup_kb
FROM quern_tables() t JOIN quern_rollups() r ON r.table_name = t.name;

.print
.print Queries name the table. Whole days come from the rollup, and the ragged ends from the events:
EXPLAIN SELECT origin, avg(dep_delay) FROM flights
WHERE time_hour >= '2013-06-03 14:00' AND time_hour < '2013-08-20 03:00' GROUP BY origin;

.print
.print Now the events of January to November are dropped. The answers below stay exact.
ALTER TABLE flights DROP EVENTS BEFORE TIMESTAMP '2013-12-01';

.timer on
.print
.print The three airports:
SELECT origin, count(*) AS flights, count(*) - count(dep_delay) AS cancelled,
       round(avg(dep_delay), 1) AS mean_delay, max(dep_delay) AS worst, sum(distance) AS miles
FROM flights GROUP BY origin ORDER BY flights DESC;

.print
.print Mean delay in minutes, for carriers with over 10,000 flights:
.chart
SELECT name, round(avg(dep_delay), 1) AS delay
FROM flights JOIN 'examples/flights/airlines.csv' USING (carrier)
GROUP BY name HAVING count(*) > 10000 ORDER BY delay DESC;

.print
.print Cancelled flights by day. The spike is the blizzard of February 8:
.chart
SELECT time_hour::DATE AS day, count(*) - count(dep_delay) FROM flights GROUP BY day;
