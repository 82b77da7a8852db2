-- Queries as analysts and their tools spell them. analyst_queries_test.cc has the tables and rollups.

-- Conditions

SELECT country, sum(if(event = 'buy', revenue, 0)), sum(if(event = 'buy', 1, NULL)), count(nullif(event, 'buy')) FROM events GROUP BY 1

SELECT country, sum((event = 'buy')::INTEGER), avg(CAST(millis <= 100 AS INTEGER)), count_if(100 >= millis) FROM events GROUP BY 1

SELECT event, count(CASE WHEN millis < 101 THEN 'x' END), count(*) FILTER (WHERE NOT millis > 100) FROM events GROUP BY 1

SELECT country, count(*) FROM events WHERE millis > 100 GROUP BY 1

SELECT sum(CASE WHEN millis > 100 THEN 1 ELSE 0 END), sum(CASE WHEN millis <= 100 THEN 0 ELSE 1 END) FROM events

SELECT count(*) FROM events WHERE millis BETWEEN 101 AND 600

SELECT count(*) FILTER (WHERE millis <= 100 OR millis > 600), count(*) FILTER (WHERE millis >= 601 AND event = 'buy') FROM events

SELECT count(*) FROM events WHERE (millis <= 100) IS NOT TRUE

SELECT count(*) FROM events WHERE millis <= 100 OR country = 'NO'

SELECT country, count(*) - count(revenue), count(*) FILTER (WHERE revenue IS NULL), sum((revenue IS NULL)::INT) FROM events GROUP BY 1

SELECT CASE WHEN millis <= 100 THEN 'quick' WHEN millis > 600 THEN 'slow' ELSE 'fair' END, country, count(*) FROM events GROUP BY ALL

SELECT millis <= 100, count(*), count(DISTINCT country) FROM events GROUP BY 1

SELECT sum(CASE event WHEN 'buy' THEN revenue WHEN 'view' THEN -revenue ELSE 0 END), avg(CASE WHEN country = 'NO' THEN millis END) FROM events

SELECT max(CASE WHEN event = 'buy' THEN millis ELSE 0 END), max(millis) FILTER (WHERE millis > 650), bool_or(millis <= 100) FROM events GROUP BY country

SELECT count(DISTINCT if(event = 'buy', person, NULL)), count(DISTINCT CASE WHEN country = 'NO' THEN person WHEN event = 'view' THEN person END) FROM events

SELECT person, count(*), sum(revenue) FROM events WHERE event = 'buy' GROUP BY 1

SELECT person, event, count(*) FROM events WHERE event = 'buy' GROUP BY 1, 2

SELECT person, max(CASE WHEN event = 'buy' THEN 1 ELSE 0 END), count(*) FILTER (WHERE event IS DISTINCT FROM 'buy') FROM events GROUP BY 1

SELECT DISTINCT country, event FROM events WHERE millis > 690

SELECT country, 100.0 * sum(CASE WHEN millis <= 100 THEN 1 END) / nullif(count(millis), 0) FROM events WHERE event = 'nothing' GROUP BY ROLLUP (1)

SELECT count(*), max(bytes) FILTER (WHERE event = 'search') FROM events

-- Linear sums

SELECT sum(revenue * 1.25), sum(revenue / 4), sum(-revenue), sum(100 - millis), avg(millis + 0.5), sum(1) FROM events

SELECT sum(CAST(millis AS DOUBLE)) / 1000, avg(CAST(millis AS BIGINT)), sum(CAST(revenue AS DECIMAL(18,4))), avg(millis::DECIMAL(10,2)) FROM events

SELECT event, sum(bytes * 8), sum(bytes / 1024.0 / 1024.0), avg(bytes + 40) FROM events GROUP BY 1

SELECT avg(coalesce(revenue, 0)), sum(ifnull(millis, 30)), sum(coalesce(revenue, 0) + coalesce(millis, 0)), max(coalesce(millis, 0)) FROM events GROUP BY country

SELECT sum(revenue * CASE country WHEN 'NO' THEN 0.09 WHEN 'BR' THEN 0.18 END), sum(millis * length(event)) FROM events

SELECT max(millis / 1000.0), min(-millis), max(round(millis * 0.01, 1)) FROM events GROUP BY event

SELECT region, sum(revenue * rate), avg(rate * revenue), sum(revenue / rate), sum(revenue * (1 - rate)) FROM events JOIN countries USING (country) GROUP BY 1

SELECT sum(coalesce(e.revenue, 0) * coalesce(c.rate, 1)) FROM events e LEFT JOIN countries c ON c.country = e.country

SELECT c.country, sum(coalesce(revenue, 0) * rate), sum(coalesce(revenue, 1)), count(e.millis) FROM countries c LEFT JOIN events e USING (country) GROUP BY 1

SELECT sum(CASE WHEN region = 'Europe' THEN revenue ELSE 0 END), count(DISTINCT CASE WHEN region = 'Europe' THEN person END),
  count(*) FILTER (WHERE region = 'America' AND millis <= 100) FROM events JOIN countries USING (country)

SELECT sum(revenue * (SELECT max(rate) FROM countries)) FROM events

SELECT country, sum(revenue) / (SELECT sum(revenue) FROM events), sum(sum(revenue)) OVER () FROM events GROUP BY 1

-- Time, as Grafana writes it

SELECT floor(extract(epoch FROM ts) / 7200) * 7200 AS "time", avg(millis) FROM events
WHERE ts >= '2026-03-01T00:00:00Z' AND ts < '2026-03-03T00:00:00Z' GROUP BY 1 ORDER BY 1

SELECT to_timestamp(floor(epoch(ts) / 21600) * 21600), country AS metric, count(*) FROM events GROUP BY 1, 2

SELECT epoch_ms(ts) // 86400000 * 86400000, count(*) FROM events WHERE epoch(ts) >= 1772323200 AND epoch_ms(ts) < 1773532800000 GROUP BY 1

SELECT epoch_ms(ts) - epoch_ms(ts) % 3600000, count(*) FROM events GROUP BY 1

SELECT floor(epoch(ts))::BIGINT // 86400, floor(epoch(ts) % 86400 / 3600), count(*) FROM events GROUP BY ALL

SELECT TIMESTAMP '1970-01-01' + floor(epoch(ts) / 43200) * 43200 * INTERVAL 1 SECOND, sum(bytes) FROM events GROUP BY 1

SELECT epoch_ms(time_bucket(INTERVAL '3 hours', ts)), max(millis) FROM events WHERE ts >= to_timestamp(1772323200) GROUP BY 1

-- As Superset does

SELECT DATE_TRUNC('week', ts) AS __timestamp, country AS country, COUNT(*) AS count, COUNT(DISTINCT person) AS "COUNT_DISTINCT(person)"
FROM (SELECT * FROM events ORDER BY ts) AS virtual_table
WHERE ts >= '2026-02-23 00:00:00.000000' AND ts < '2026-03-30 00:00:00.000000' GROUP BY DATE_TRUNC('week', ts), country ORDER BY count DESC LIMIT 10000

SELECT DATE_TRUNC('day', ts), country, SUM(revenue) FROM events
JOIN (SELECT country AS country__, SUM(revenue) AS mme_inner__ FROM events GROUP BY country ORDER BY mme_inner__ DESC LIMIT 2) AS series_limit ON country = country__
GROUP BY 1, 2

SELECT DATE_TRUNC('week', ts + INTERVAL '1 day') - INTERVAL '1 day', DATE_TRUNC('hour', ts) + INTERVAL '30 minutes' * floor(extract(hour FROM ts) / 12), count(*) FROM events GROUP BY ALL

SELECT DISTINCT event AS column_values FROM events LIMIT 1000

SELECT count(*) FROM (SELECT DISTINCT props->>'browser' FROM events LIMIT 2)

SELECT * FROM events LIMIT 0

SELECT * FROM events WHERE 1 <> 1

SELECT max(ts) FROM events

-- As Metabase does

SELECT "source"."is_buy", CAST("source"."ts" AS DATE), SUM("source"."net") FROM
  (SELECT ts, CASE WHEN event = 'buy' THEN 'yes' ELSE 'no' END AS is_buy, revenue * 0.8 AS net FROM events) AS "source" GROUP BY 1, 2

SELECT CAST(SUM(CASE WHEN millis <= 100 THEN 1 ELSE 0.0 END) AS DOUBLE) / COUNT(*), SUM(CASE WHEN event = 'buy' THEN revenue ELSE 0.0 END) FROM events

SELECT SUM(CAST(revenue AS DOUBLE) / NULLIF(100.0, 0)), SUM(CAST(millis AS DOUBLE) / CASE WHEN 60 = 0 THEN NULL ELSE 60 END) FROM events

SELECT COALESCE(NULLIF((CAST(extract(dow FROM ts) AS INTEGER) + 1) % 7, 0), 7), CAST(extract(hour FROM ts) AS INTEGER), count(*) FROM events GROUP BY ALL

SELECT DATE_TRUNC('month', ts), SUM(COUNT(*)) OVER (ORDER BY DATE_TRUNC('month', ts) ROWS UNBOUNDED PRECEDING) FROM events
WHERE (event <> 'view' OR event IS NULL) AND ts >= CAST((TIMESTAMP '2026-04-01 09:13' + INTERVAL '-30 day') AS DATE) GROUP BY 1

-- Time, by hand

SELECT date_diff('week', DATE '2026-01-05', ts), datediff('hour', ts, TIMESTAMP '2026-04-01 10:20') // 24, date_diff('month', ts, DATE '2026-06-01'), count(*) FROM events GROUP BY ALL

SELECT count(*) FROM events WHERE date_diff('day', ts, TIMESTAMP '2026-04-01') <= 20

SELECT count(*) FROM events WHERE TIMESTAMP '2026-04-01' - ts <= INTERVAL 14 DAY

SELECT year(ts + INTERVAL 9 MONTH), quarter(ts - INTERVAL 2 MONTH), date_trunc('month', ts + INTERVAL 14 DAY), strftime(ts + INTERVAL 1 HOUR, '%Y-%m'), count(*) FROM events GROUP BY ALL

SELECT CAST(ts - INTERVAL 3 HOUR + INTERVAL 1 DAY AS DATE), dayname(to_local(ts, 'America/New_York') - INTERVAL 4 HOUR), sum(revenue) FROM events GROUP BY ALL

SELECT left(CAST(ts AS VARCHAR), 7), substr(ts::VARCHAR, 1, 10), count(*) FROM events GROUP BY ALL

SELECT floor(epoch(ts - TIMESTAMP '2026-01-01') / 86400), ts::DATE - DATE '2026-01-01', day(ts - TIMESTAMP '2026-01-01'), count(*) FROM events GROUP BY ALL

SELECT CASE WHEN epoch(ts) < 1772323200 THEN 'before' ELSE 'after' END, hour(ts) BETWEEN 9 AND 17, count(*) FROM events GROUP BY ALL

SELECT date_diff('day', launch, ts) AS age, sum(revenue) FROM events JOIN countries USING (country) GROUP BY 1

-- First and last times

SELECT min(ts)::DATE, date_trunc('hour', max(ts)), date_diff('day', min(ts), max(ts)) FROM events GROUP BY country

SELECT person FROM events GROUP BY 1 HAVING min(ts) >= '2026-03-01' AND max(ts) < '2026-03-20'

WITH firsts AS (SELECT person, min(ts) AS first_seen FROM events GROUP BY 1)
SELECT date_trunc('week', first_seen), date_diff('week', first_seen, ts), count(DISTINCT person) FROM events JOIN firsts USING (person) GROUP BY ALL

SELECT strftime(first_buy, '%Y-%m'), count(*) FROM (SELECT person, min(CASE WHEN event = 'buy' THEN ts END) AS first_buy FROM events GROUP BY 1) GROUP BY 1

SELECT region, CAST(min(ts) AS DATE) FROM events JOIN countries USING (country) GROUP BY 1

WITH firsts AS (SELECT person, min(ts)::DATE AS first_day FROM events GROUP BY 1)
SELECT first_day, count(*) FROM firsts JOIN events USING (person) WHERE ts < first_day + INTERVAL 7 DAY GROUP BY 1

-- Bounds that are known only at run time

SELECT country, count(*) FROM events JOIN countries USING (country) WHERE ts >= launch GROUP BY 1

SELECT count(*), sum(bytes) FROM events WHERE ts >= (SELECT max(ts) FROM events) - INTERVAL 3 DAY

SELECT person, millis FROM events WHERE ts > (SELECT max(ts) - INTERVAL 5 HOUR FROM events)

SELECT count(*) FROM events WHERE ts::DATE = (SELECT max(ts)::DATE - 20 FROM events)

WITH p AS (SELECT TIMESTAMP '2026-03-08 06:00' AS split)
SELECT sum(CASE WHEN ts >= split THEN revenue END), sum(revenue) FILTER (WHERE ts < split), count(DISTINCT person) FROM events CROSS JOIN p

SELECT d, count(e.ts), sum(revenue) FROM generate_series(TIMESTAMP '2026-02-17', TIMESTAMP '2026-02-23', INTERVAL 12 HOUR) g(d)
LEFT JOIN events e ON e.ts >= d AND e.ts < d + INTERVAL 12 HOUR GROUP BY 1

SELECT d, (SELECT count(DISTINCT person) FROM events WHERE ts < d AND ts >= d - INTERVAL 7 DAY)
FROM generate_series(TIMESTAMP '2026-03-10', TIMESTAMP '2026-03-12', INTERVAL 1 DAY) g(d)

SELECT name, count(*) FROM (VALUES ('a', TIMESTAMP '2026-03-02 03:00'), ('b', TIMESTAMP '2026-03-25 03:20'), ('c', NULL)) v(name, start)
JOIN events ON ts >= start AND ts - start < INTERVAL 2 DAY GROUP BY 1

SELECT name FROM (VALUES ('a', TIMESTAMP '2026-02-20 03:00'), ('b', TIMESTAMP '2026-02-19')) v(name, until)
WHERE EXISTS (SELECT 1 FROM events WHERE ts < until)

WITH p AS (SELECT TIMESTAMP '2026-03-01' AS start) SELECT floor((epoch(ts) - epoch(start)) / 86400), count(*) FROM events, p GROUP BY 1

WITH p AS (SELECT 1772323200 AS since) SELECT count(*) FROM events, p WHERE epoch(ts) >= since

-- Sets

SELECT count(*) FROM (SELECT person FROM events WHERE ts < '2026-03-01' INTERSECT SELECT person FROM events WHERE event = 'buy')

SELECT country FROM events WHERE event = 'buy' UNION SELECT country FROM countries

SELECT count(*) FROM (SELECT person FROM events WHERE ts < '2026-03-10' EXCEPT ALL SELECT person FROM events WHERE ts >= '2026-03-10')

SELECT count(*) FROM (SELECT ts::DATE, country FROM events INTERSECT ALL SELECT ts::DATE, country FROM events WHERE event = 'buy')

SELECT kind, count(DISTINCT person), avg(millis), max(ts)::DATE FROM
  (SELECT 'buy' AS kind, * FROM events WHERE event = 'buy' UNION ALL SELECT 'NO', * FROM events WHERE country = 'NO') GROUP BY 1

SELECT region, sum(revenue) FROM (SELECT country, revenue FROM events WHERE event = 'buy' UNION ALL SELECT country, -revenue FROM events WHERE event = 'view')
JOIN countries USING (country) GROUP BY 1

SELECT EXISTS (SELECT * FROM events WHERE country = 'NO' AND ts < '2026-03-01'), NOT EXISTS (SELECT 1 FROM events WHERE country = 'FR')

SELECT EXISTS (SELECT 1 FROM events WHERE bytes > 4000)

SELECT country FROM countries c WHERE NOT EXISTS (SELECT 1 FROM events e WHERE e.country = c.country AND millis <= 100)

SELECT count(*), count(DISTINCT person) FROM events a WHERE ts < '2026-03-01'
AND EXISTS (SELECT 1 FROM events b WHERE b.person = a.person AND b.ts::DATE = a.ts::DATE + 1)

SELECT count(DISTINCT person) FROM events WHERE person NOT IN (SELECT person FROM events WHERE event = 'buy' AND person IS NOT NULL)

SELECT a.ts::DATE, count(DISTINCT a.person), count(DISTINCT b.person), count(*) FROM events a
LEFT JOIN events b ON b.person = a.person AND b.ts::DATE = a.ts::DATE + 7 GROUP BY 1

SELECT a.country, sum(a.revenue), sum(b.millis) FROM events a JOIN events b ON a.country = b.country AND date_trunc('hour', a.ts) = date_trunc('hour', b.ts) GROUP BY 1

SELECT person FROM events WHERE country = 'NO' AND person IS NOT NULL EXCEPT SELECT person FROM events WHERE country = 'IN' AND person > 0

SELECT count(*) FROM events WHERE person IN (SELECT person FROM events WHERE country = 'NO' AND event = 'search' AND ts < '2026-02-22')

SELECT country, approx_count_distinct(person), max(person), count(*) FROM events GROUP BY 1

-- Lists

SELECT tag, count(DISTINCT person), avg(millis) FROM (SELECT unnest(tags) AS tag, person, millis FROM events) WHERE tag <> 'b' GROUP BY 1

WITH recent AS (SELECT tags AS labels, revenue * 2 AS twice FROM events WHERE ts >= '2026-03-01')
SELECT upper(label), sum(twice) FROM recent CROSS JOIN unnest(labels) u(label) GROUP BY 1

SELECT n, count(DISTINCT tag), count(*) FROM events, unnest(tags) WITH ORDINALITY u(tag, n) GROUP BY 1

SELECT region, tag, sum(revenue * rate) FROM events CROSS JOIN unnest(tags) u(tag) JOIN countries USING (country) GROUP BY ALL

SELECT region, tag, count(*) FROM events JOIN countries USING (country), unnest(tags) u(tag) GROUP BY ALL

SELECT tag, count(*) FROM events LEFT JOIN unnest(tags) u(tag) ON true GROUP BY 1

SELECT DISTINCT unnest(tags) FROM events

-- Several rollups

SELECT ts::DATE, min(millis), max(millis), count(DISTINCT person), median(person), avg(revenue) FROM events GROUP BY 1

SELECT count(*), min(millis), sum(bytes), max(ts), count(DISTINCT country) FROM events

SELECT sum(bytes), max(revenue) FILTER (WHERE ts >= '2026-03-25') FROM events GROUP BY country

-- Settled by the events that are left

SELECT * FROM events WHERE event = 'buy' ORDER BY ts DESC LIMIT 10 OFFSET 5

SELECT ts, region FROM events JOIN countries USING (country) ORDER BY 1 DESC LIMIT 3

SELECT ts::DATE AS day, median(millis) FROM events GROUP BY 1 ORDER BY 1 DESC LIMIT 4

SELECT country, max(ts), arg_max(millis, ts), last(event ORDER BY ts) FROM events GROUP BY 1

SELECT person, max(ts) FROM events GROUP BY 1 ORDER BY 2 DESC LIMIT 5

SELECT country, event FROM events WHERE ts < '2026-02-21'

-- More spellings of all of these

SELECT count(*) FROM events WHERE CASE WHEN country = 'NO' THEN millis <= 100 ELSE millis > 600 END

SELECT avg(CASE WHEN millis <= 100 THEN 1.0 ELSE 0.0 END), avg(if(millis <= 100, 100, 0)) FROM events

SELECT sum(CASE WHEN millis <= 100 THEN 1 WHEN millis <= 600 THEN 0.5 ELSE 0 END) / count(*) FROM events

SELECT sum(revenue * (event = 'buy')::INT), sum(CAST(event = 'buy' AS INT) * revenue) FROM events

SELECT person, sum(revenue * (event = 'buy')::INT) FROM events WHERE event = 'buy' GROUP BY 1

SELECT person, sum(CASE WHEN event = 'buy' THEN revenue ELSE 0 END) FROM events GROUP BY 1

SELECT person, coalesce(sum(revenue) FILTER (WHERE event = 'buy'), 0), count_if(event IN ('buy')) FROM events GROUP BY 1

SELECT count(*) FROM events WHERE millis / 1000.0 <= 0.1

SELECT count(*) FROM events WHERE millis <= 100.0

SELECT count(*) FROM events WHERE millis::DOUBLE <= 100

SELECT count(*) FROM events WHERE millis - 100 <= 0

SELECT count(millis <= 100 OR NULL) FROM events

SELECT count(*), sum(millis) FROM events WHERE millis IS NOT NULL AND country <> 'NO'

SELECT country, count(*) FROM events WHERE revenue IS NULL GROUP BY 1

SELECT revenue IS NULL, count(*), sum(revenue) FROM events GROUP BY 1

SELECT count(DISTINCT person) FROM events WHERE person IS NOT NULL AND country = 'NO'

SELECT count(DISTINCT (person, ts::DATE)) FROM events

SELECT count(DISTINCT person || '-' || CAST(ts AS DATE)) FROM events

SELECT count(DISTINCT date_trunc('day', ts)), count(DISTINCT person) FROM events GROUP BY country

SELECT sum(revenue) / count(DISTINCT person) FROM events GROUP BY CUBE (country, event)

SELECT country, count(DISTINCT CASE WHEN event = 'buy' THEN person END), sum(2 * millis) FROM events GROUP BY ROLLUP (1)

SELECT avg(n) FROM (SELECT ts::DATE, count(DISTINCT person) AS n FROM events WHERE country = 'NO' GROUP BY 1)

SELECT sum(revenue) / 100.0, sum(revenue / 100.0), round(avg(revenue * 100) / 100, 2), sum(revenue) - sum(revenue * 0.2) FROM events

SELECT sum(revenue - revenue * 0.2), sum((revenue + 1) * 2), sum(revenue + revenue) FROM events

SELECT sum(TRY_CAST(millis AS BIGINT)), sum(TRY_CAST(revenue AS DOUBLE)) FROM events

SELECT sum(millis * hour(ts)), sum(revenue * (1 + (dayofweek(ts) = 0)::INT)) FROM events

SELECT sum(revenue * f.rate) FROM events e JOIN (SELECT d::DATE AS day, day(d) * 0.1 AS rate FROM generate_series(TIMESTAMP '2026-02-20', TIMESTAMP '2026-04-02', INTERVAL 1 DAY) g(d)) f ON f.day = e.ts::DATE

SELECT sum(revenue * rate) FROM events e ASOF JOIN (VALUES (TIMESTAMP '2026-01-01', 1.0), (TIMESTAMP '2026-03-05', 2.0)) f(since, rate) ON e.ts >= f.since

SELECT sum(revenue * (SELECT rate FROM countries c WHERE c.country = e.country)) FROM events e

SELECT sum(usd) FROM (SELECT revenue * rate AS usd FROM events JOIN countries USING (country))

SELECT sum(CAST(revenue AS DOUBLE) * CAST(rate AS DOUBLE)) FROM events JOIN countries USING (country)

SELECT CAST(extract(epoch FROM date_trunc('day', ts)) * 1000 AS BIGINT), count(*) FROM events GROUP BY 1

SELECT make_date(year(ts), month(ts), 1), last_day(ts), year(ts) * 100 + month(ts), count(*) FROM events GROUP BY ALL

SELECT date_trunc('day', ts AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Oslo'), count(*) FROM events GROUP BY 1

SELECT date_trunc('day', ts - dayofweek(ts) * INTERVAL 1 DAY), count(*) FROM events GROUP BY ALL

SELECT CAST(ts - INTERVAL (dayofweek(ts)) DAY AS DATE), count(*) FROM events GROUP BY ALL

SELECT CAST(ts + CASE WHEN country = 'NO' THEN INTERVAL 1 HOUR ELSE INTERVAL '-3 hours' END AS DATE), count(*) FROM events GROUP BY ALL

SELECT CAST(to_local(ts, CASE WHEN country = 'NO' THEN 'Europe/Oslo' ELSE 'America/Sao_Paulo' END) AS DATE), count(*) FROM events GROUP BY ALL

SELECT CAST(ts + shift * INTERVAL 1 HOUR AS DATE), count(*) FROM events JOIN (VALUES ('NO', 1), ('BR', -3)) z(country, shift) USING (country) GROUP BY ALL

SELECT CAST(to_local(ts, zone) AS DATE), count(*) FROM events JOIN (VALUES ('NO', 'Europe/Oslo'), ('BR', 'America/Sao_Paulo')) z(country, zone) USING (country) GROUP BY ALL

SELECT date_sub('day', TIMESTAMP '2026-01-01', ts), date_sub('month', TIMESTAMP '2026-01-01', ts), count(*) FROM events GROUP BY ALL

SELECT date_part('day', TIMESTAMP '2026-05-01' - date_trunc('day', ts)), count(*) FROM events GROUP BY ALL

SELECT count(*) FROM events WHERE ts::TIME >= TIME '09:00' AND ts::TIME < TIME '17:00'

SELECT count(*) FROM events WHERE CAST(ts AS VARCHAR) LIKE '2026-03%'

SELECT count(*) FROM events WHERE strftime(ts, '%Y-%m-%d') BETWEEN '2026-03-01' AND '2026-03-07'

SELECT median(millis) FROM events WHERE strftime(ts, '%Y-%m-%d') = '2026-03-27'

SELECT median(millis) FROM events WHERE month(ts) = 4 AND year(ts) = 2026

SELECT count(*) FROM events WHERE ts BETWEEN '2026-03-01' AND '2026-03-07 23:59:59.999999'

SELECT greatest(ts::DATE, DATE '2026-03-01'), date_trunc('day', greatest(ts, TIMESTAMP '2026-03-01')), count(*) FROM events GROUP BY ALL

SELECT date_trunc('day', coalesce(ts, TIMESTAMP '2026-01-01')), count(*) FROM events GROUP BY ALL

SELECT count(DISTINCT CASE WHEN event = 'buy' THEN ts END::DATE) FROM events

SELECT CAST(CASE WHEN event = 'buy' THEN ts END AS DATE), count(*) FROM events GROUP BY 1

SELECT count(DISTINCT person) FROM (SELECT person, ts::DATE AS d, min(ts::DATE) OVER (PARTITION BY person) AS f FROM events) WHERE d = f + 1

SELECT DISTINCT person, min(ts::DATE) OVER (PARTITION BY person) FROM events

SELECT count(*) FROM events e WHERE ts::DATE = (SELECT min(ts)::DATE FROM events f WHERE f.person = e.person)

SELECT count(*) FROM events WHERE ts >= (SELECT date_trunc('month', max(ts)) - INTERVAL 1 MONTH FROM events) AND ts < (SELECT date_trunc('month', max(ts)) FROM events)

SELECT count(*) FROM events WHERE ts BETWEEN (SELECT min(launch) FROM countries) AND (SELECT max(launch) - INTERVAL 1 MICROSECOND FROM countries)

SELECT count(*) FROM events WHERE ts >= ALL (SELECT launch FROM countries WHERE launch IS NOT NULL)

SELECT count(*) FROM events e WHERE EXISTS (SELECT 1 FROM (VALUES (TIMESTAMP '2026-03-01 04:00')) v(t) WHERE e.ts >= t)

SELECT count(*) FROM events e WHERE ts >= (SELECT launch + INTERVAL 3 HOUR FROM countries c WHERE c.country = e.country)

SELECT c.country, s.n FROM countries c, LATERAL (SELECT count(*) AS n FROM events e WHERE e.country = c.country AND ts >= launch::TIMESTAMP AND ts < launch + INTERVAL 30 HOUR) s

WITH b AS (SELECT TIMESTAMP '2026-03-01 03:00' AS lo), e AS (SELECT ts AS at_time, country, revenue FROM events) SELECT country, sum(revenue) FROM e, b WHERE at_time >= lo GROUP BY 1

WITH b AS (SELECT TIMESTAMP '2026-03-01 03:00' AS lo) SELECT period, count(*) FROM (SELECT CASE WHEN ts >= lo THEN 'now' ELSE 'before' END AS period FROM events, b) GROUP BY 1

WITH f AS (SELECT person, date_trunc('day', min(ts)) AS d0 FROM events GROUP BY 1) SELECT d0, count(DISTINCT CASE WHEN ts >= d0 + INTERVAL 7 DAY THEN person END) FROM events JOIN f USING (person) GROUP BY 1

SELECT country FROM events WHERE millis > 600 UNION SELECT event FROM events

SELECT count(*) FROM (SELECT person FROM events WHERE event = 'buy' UNION ALL SELECT person FROM events UNION ALL SELECT 1)

SELECT x, count(*) FROM (SELECT country AS x FROM events UNION ALL SELECT event FROM events UNION ALL SELECT unnest(tags) FROM events) GROUP BY 1

SELECT count(*) FROM events WHERE 'a' IN (SELECT unnest(tags))

SELECT count(*) FROM events WHERE EXISTS (SELECT 1 FROM unnest(tags) u(t) WHERE t = 'c')

SELECT a, b, count(*) FROM events, unnest(tags) x(a), unnest(tags) y(b) GROUP BY ALL

SELECT tag, sum(revenue) FROM events, LATERAL (SELECT unnest(tags) AS tag) GROUP BY 1

SELECT unnest(tags) AS tag, count(*) FROM events GROUP BY tags

SELECT w, count(*) FROM events, unnest(string_split(event, 'e')) u(w) GROUP BY 1

SELECT k, sum(revenue * k) FROM events, unnest([1, 2]) u(k) GROUP BY 1

SELECT count(*) FROM (SELECT 1 FROM events WHERE ts < '2026-03-01' LIMIT 1)

SELECT count(*) FROM (SELECT * FROM events WHERE country = 'NO' LIMIT 100) t

SELECT * FROM (SELECT ts, person FROM events ORDER BY ts DESC LIMIT 10) ORDER BY ts

SELECT ts FROM events ORDER BY epoch(ts) DESC, person LIMIT 3

SELECT ts FROM (SELECT ts, row_number() OVER (ORDER BY ts DESC) AS n FROM events) WHERE n <= 10

SELECT * FROM events WHERE ts = (SELECT max(ts) FROM events)

SELECT DISTINCT ON (country) country, ts, millis FROM events ORDER BY country, ts DESC

SELECT country, ts FROM events QUALIFY row_number() OVER (PARTITION BY country ORDER BY ts DESC) = 1

SELECT first(millis ORDER BY ts DESC), max(epoch(ts)), max(ts) FILTER (WHERE bytes > 100) FROM events

SELECT ts FROM events ORDER BY ts DESC FETCH FIRST 5 ROWS ONLY

SELECT ts FROM (SELECT ts FROM events WHERE country = 'NO' UNION ALL SELECT ts FROM events WHERE country = 'IN') ORDER BY ts DESC LIMIT 3

SELECT month(ts - INTERVAL 5 HOUR), CAST(floor(epoch(ts) / 86400) AS BIGINT), region, count(*) FROM events JOIN countries USING (country) GROUP BY ALL

-- Refused

SELECT epoch(ts)::BIGINT // 3600, count(*) FROM events GROUP BY 1

SELECT median(millis) FROM events WHERE month(ts) = 3

SELECT DISTINCT ON (person) person, ts FROM events ORDER BY person, ts DESC

SELECT person, bool_or(event = 'buy') FROM events GROUP BY 1

SELECT count(*) FROM events WHERE millis <= 200

SELECT sum(revenue) FROM events WHERE millis <= 100

SELECT sum(revenue + millis) FROM events

SELECT sum(millis // 2) FROM events

SELECT sum(CAST(revenue AS INTEGER)) FROM events

SELECT sum(round(revenue * rate, 2)) FROM events JOIN countries USING (country)

SELECT max(-millis) FROM events GROUP BY country

SELECT floor(epoch(ts) / 1800), count(*) FROM events GROUP BY 1

SELECT CAST(epoch(ts) / 3600 AS BIGINT), count(*) FROM events GROUP BY 1

SELECT CAST(ts + INTERVAL 330 MINUTE + INTERVAL 1 DAY AS DATE), count(*) FROM events GROUP BY 1

SELECT epoch(ts) % 3600 < 1 OR epoch(ts) % 3600 > 3599, count(*) FROM events GROUP BY 1

SELECT min(ts) FROM events

SELECT person FROM events GROUP BY 1 ORDER BY min(ts) LIMIT 3

SELECT person, max(ts) FROM events GROUP BY 1

SELECT count(*) FROM events JOIN countries USING (country) WHERE ts > launch

SELECT count(*) FROM events WHERE ts >= (SELECT max(ts) FROM events) - INTERVAL 30 DAY

SELECT * FROM events ORDER BY ts LIMIT 1

SELECT * FROM events ORDER BY ts DESC LIMIT 1000

SELECT ts::DATE AS day, median(millis) FROM events GROUP BY 1 ORDER BY 1 DESC LIMIT 20

SELECT country, median(millis) FROM events GROUP BY 1 LIMIT 1

SELECT EXISTS (SELECT 1 FROM events WHERE bytes > 5000)

SELECT person, country, count(*) FROM events GROUP BY ALL
