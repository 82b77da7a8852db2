-- name: first-and-last
SELECT host, arg_max(bytes_sent, ts) - arg_min(bytes_sent, ts) AS sent FROM metrics GROUP BY host ORDER BY sent DESC, host LIMIT 10;
-- for: clickhouse
SELECT host, argMax(bytes_sent, ts) - argMin(bytes_sent, ts) AS sent FROM metrics GROUP BY host ORDER BY sent DESC, host LIMIT 10;
-- name: last-seen
SELECT host, max(ts) AS seen FROM metrics GROUP BY host ORDER BY seen, host LIMIT 10;
-- name: hottest-three
SELECT region, host, cpu FROM metrics QUALIFY row_number() OVER (PARTITION BY region ORDER BY cpu DESC) <= 3 ORDER BY region, cpu DESC;
-- name: peak-of-each
SELECT host, ts, cpu FROM (SELECT DISTINCT ON (host) host, ts, cpu FROM metrics ORDER BY host, cpu DESC) ORDER BY cpu, host LIMIT 10;
-- name: host-medians
SELECT host, median(load) AS m FROM metrics GROUP BY host ORDER BY m DESC LIMIT 10;
-- for: clickhouse
SELECT host, quantileExactInclusive(0.5)(load) AS m FROM metrics GROUP BY host ORDER BY m DESC LIMIT 10;
-- name: hourly-p95
SELECT date_trunc('hour', ts) AS h, quantile_cont(temperature, 0.95) FROM metrics GROUP BY h ORDER BY h;
-- for: clickhouse
SELECT date_trunc('hour', ts) AS h, quantileExactInclusive(0.95)(temperature) FROM metrics GROUP BY h ORDER BY h;
-- name: either-high
SELECT service, count(*) FROM metrics WHERE cpu > 88 OR temperature > 87 OR memory < 12 GROUP BY service ORDER BY service;
-- name: hosts-over
SELECT region, count(DISTINCT host) FROM metrics WHERE load > 89.5 GROUP BY region ORDER BY region;
-- name: cpu-bands
SELECT floor(cpu / 5) AS band, count(*) FROM metrics GROUP BY band ORDER BY band;
-- name: one-service
SELECT date_trunc('minute', ts) AS m, avg(cpu), max(memory) FROM metrics WHERE service = 'service-4' GROUP BY m ORDER BY m LIMIT 50;
-- name: last-hour
SELECT host, avg(cpu) AS c FROM metrics WHERE ts >= '2026-03-01 12:50:00' GROUP BY host ORDER BY c DESC LIMIT 10;
-- name: jumps
SELECT count(*) FROM (SELECT cpu - lag(cpu, 1, cpu) OVER (PARTITION BY host ORDER BY ts) AS jump FROM metrics) WHERE jump > 15;
-- name: running-peak
SELECT count(*) FROM (SELECT cpu, max(cpu) OVER (PARTITION BY host ORDER BY ts ROWS UNBOUNDED PRECEDING) AS peak FROM metrics
WHERE region = 'region-1') WHERE cpu = peak;
-- name: outliers
SELECT count(*) FROM (SELECT cpu, avg(cpu) OVER (PARTITION BY host) AS mean, stddev_pop(cpu) OVER (PARTITION BY host) AS spread
FROM metrics WHERE service IN ('service-1', 'service-2')) WHERE cpu > mean + 1.6 * spread;
-- name: host-minutes
SELECT count(*), max(c) FROM (SELECT host, date_trunc('minute', ts) AS m, avg(cpu) AS c FROM metrics GROUP BY host, m);
-- name: busy-share
SELECT region, service, avg(CASE WHEN cpu > 80 THEN 1 ELSE 0 END) AS busy FROM metrics GROUP BY region, service ORDER BY busy DESC LIMIT 10;
-- name: extremes
SELECT min(cpu), max(cpu), min(temperature), max(temperature), sum(bytes_sent) FROM metrics;
-- name: top-readings
SELECT ts, host, cpu + load AS total FROM metrics ORDER BY total DESC LIMIT 10;
-- name: few-hosts
SELECT host, count(*), avg(memory) FROM metrics WHERE host LIKE 'host-12%' AND temperature BETWEEN 40 AND 60 GROUP BY host ORDER BY host;
-- name: distinct-readings
SELECT region, count(DISTINCT temperature), avg(temperature) FROM metrics GROUP BY region ORDER BY region;
