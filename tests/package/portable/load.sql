CREATE TABLE flights (time_hour TIMESTAMP NOT NULL, origin VARCHAR, distance INTEGER)
  PARTITION BY month(time_hour) WITH (keep_events = false);
CREATE ROLLUP flights_hourly AS
SELECT date_trunc('hour', time_hour) AS hour, origin, sum(distance) AS miles FROM flights GROUP BY ALL;
INSERT INTO flights SELECT time_hour, origin, distance FROM 'flights.parquet';
