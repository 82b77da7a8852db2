-- name: median-delays
SELECT origin, median(delay) AS m FROM flights GROUP BY origin ORDER BY m DESC, origin LIMIT 10;
-- for: clickhouse
SELECT origin, quantileExactInclusive(0.5)(delay) AS m FROM flights GROUP BY origin ORDER BY m DESC, origin LIMIT 10;
-- name: worst-of-each
SELECT origin, delay FROM flights QUALIFY row_number() OVER (PARTITION BY origin ORDER BY delay DESC) <= 2 ORDER BY origin, delay LIMIT 20;
-- name: to-or-from
SELECT month(departed) AS m, count(*) FROM flights WHERE origin = 'DEN' OR destination = 'DEN' GROUP BY m ORDER BY m;
-- name: within-state
SELECT origin_state, count(*) AS n FROM flights WHERE origin_state = destination_state GROUP BY origin_state ORDER BY n DESC LIMIT 10;
-- name: gaps
SELECT max(date_diff('minute', before, departed)) FROM (SELECT departed, lag(departed, 1, departed) OVER (PARTITION BY origin ORDER BY departed) AS before FROM flights);
-- name: route-days
SELECT origin, destination, CAST(departed AS DATE) AS d, sum(delay) AS s FROM flights GROUP BY origin, destination, d ORDER BY s DESC, d LIMIT 10;
-- name: hubs
SELECT origin, count(DISTINCT destination) AS n, avg(distance) FROM flights GROUP BY origin ORDER BY n DESC, origin LIMIT 10;
-- name: spread
-- tolerance: 0.000001
SELECT origin_state, stddev_samp(delay), corr(delay, distance) FROM flights WHERE origin_state IN ('CA', 'TX', 'NY') GROUP BY origin_state ORDER BY origin_state;
-- name: longest-delays
SELECT departed, origin, destination, delay FROM flights ORDER BY delay DESC, departed, origin LIMIT 10;
-- name: weekly-trend
SELECT d, avg(n) OVER (ORDER BY d ROWS 6 PRECEDING) FROM (SELECT CAST(departed AS DATE) AS d, count(*) AS n FROM flights GROUP BY d) ORDER BY d;
-- name: worse-than-usual
SELECT count(*) FROM flights JOIN (SELECT origin, avg(delay) AS usual FROM flights GROUP BY origin) u USING (origin) WHERE delay > usual + 60;
-- name: route-names
SELECT origin || '-' || destination AS route, count(*) AS n FROM flights GROUP BY route ORDER BY n DESC, route LIMIT 10;
-- name: either-way
SELECT least(origin, destination) AS a, greatest(origin, destination) AS b, count(*) AS n FROM flights GROUP BY a, b ORDER BY n DESC, a, b LIMIT 10;
-- name: punctuality
SELECT CASE WHEN delay <= 0 THEN 'early' WHEN delay <= 15 THEN 'on time' ELSE 'late' END AS band, count(*) FROM flights GROUP BY band ORDER BY band;
-- name: first-flights
SELECT origin, min(departed), max(departed) FROM flights GROUP BY origin ORDER BY origin LIMIT 10;
-- name: routes
SELECT count(*) FROM (SELECT DISTINCT origin, destination FROM flights);
-- name: per-mile
SELECT destination, avg(delay / distance) AS d FROM flights WHERE distance > 0 GROUP BY destination ORDER BY d DESC LIMIT 10;
-- name: big-hubs
SELECT destination_state, count(*) AS n FROM flights WHERE origin IN (SELECT origin FROM flights GROUP BY origin HAVING count(*) > 80000)
GROUP BY destination_state ORDER BY n DESC LIMIT 10;
-- name: nights
SELECT origin_city, count(*) AS n FROM flights WHERE hour(departed) < 5 AND lower(origin_city) LIKE '%s%' GROUP BY origin_city ORDER BY n DESC, origin_city LIMIT 10;
-- name: miles-so-far
SELECT max(miles) FROM (SELECT sum(distance) OVER (ORDER BY departed) AS miles FROM flights);
