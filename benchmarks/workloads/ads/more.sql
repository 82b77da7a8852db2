-- name: daily-reach
SELECT CAST(ts AS DATE) AS d, count(DISTINCT user_id), sum(spend_micros) FROM ads WHERE kind = 'click' GROUP BY d ORDER BY d;
-- name: tenant-reach
SELECT tenant, count(DISTINCT user_id) AS n FROM ads GROUP BY tenant ORDER BY n DESC, tenant LIMIT 10;
-- name: site-rates
SELECT site, avg(CASE WHEN kind = 'click' THEN 1 ELSE 0 END) AS rate FROM ads GROUP BY site HAVING count(*) > 2000 ORDER BY rate DESC, site LIMIT 10;
-- name: median-latency
SELECT country, median(latency_ms) FROM ads GROUP BY country ORDER BY country;
-- for: clickhouse
SELECT country, quantileExactInclusive(0.5)(latency_ms) FROM ads GROUP BY country ORDER BY country;
-- name: slow-or-dear
SELECT device, count(*) FROM ads WHERE latency_ms > 400 OR spend_micros > 500000 GROUP BY device ORDER BY device;
-- name: missing-latency
SELECT site, count(*) AS n FROM ads WHERE latency_ms IS NULL AND country <> 'US' GROUP BY site ORDER BY n DESC, site LIMIT 10;
-- name: frequency
SELECT n, count(*) FROM (SELECT user_id, count(*) AS n FROM ads WHERE country = 'GB' GROUP BY user_id) GROUP BY n ORDER BY n LIMIT 10;
-- name: sections
SELECT split_part(page, '/', 2) AS section, sum(spend_micros) FROM ads GROUP BY section ORDER BY section;
-- for: clickhouse
SELECT splitByChar('/', page)[2] AS section, sum(spend_micros) FROM ads GROUP BY section ORDER BY section;
-- name: converters
SELECT device, count(*) FROM ads WHERE user_id IN (SELECT user_id FROM ads WHERE kind = 'conversion' AND country = 'JP') GROUP BY device ORDER BY device;
-- name: last-conversions
SELECT tenant, spend_micros FROM ads WHERE kind = 'conversion' QUALIFY row_number() OVER (PARTITION BY tenant ORDER BY ts DESC) = 1 ORDER BY tenant LIMIT 10;
-- name: running-spend
SELECT max(total) FROM (SELECT sum(spend_micros) OVER (PARTITION BY campaign ORDER BY ts) AS total FROM ads WHERE kind = 'click');
-- name: campaign-sites
SELECT campaign, site, sum(spend_micros) AS s FROM ads GROUP BY campaign, site ORDER BY s DESC, campaign, site LIMIT 10;
-- name: site-spread
SELECT campaign, count(DISTINCT site) AS n, count(DISTINCT country) FROM ads GROUP BY campaign ORDER BY n DESC, campaign LIMIT 10;
-- name: one-user
SELECT ts, site, page FROM ads WHERE user_id = (SELECT min(user_id) FROM ads WHERE tenant = 7) ORDER BY ts LIMIT 20;
-- name: busiest-minutes
SELECT date_trunc('minute', ts) AS m, count(*) AS n, max(latency_ms) FROM ads WHERE device = 'ios' GROUP BY m ORDER BY n DESC, m LIMIT 10;
-- name: latency-spread
-- tolerance: 0.000001
SELECT device, country, stddev_samp(latency_ms) FROM ads GROUP BY device, country ORDER BY device, country;
-- name: slowest
SELECT ts, site, latency_ms FROM ads WHERE latency_ms IS NOT NULL ORDER BY latency_ms DESC, ts LIMIT 10;
-- name: shop-pages
SELECT page, sum(spend_micros) AS s FROM ads WHERE page LIKE '/shop/%' AND kind <> 'impression' GROUP BY page ORDER BY s DESC, page LIMIT 10;
-- name: subtotals
SELECT count(*), sum(n) FROM (SELECT country, device, kind, count(latency_ms) AS n FROM ads GROUP BY ROLLUP (country, device, kind));
-- name: week-on-week
SELECT site, sum(CASE WHEN ts >= '2026-01-15' THEN spend_micros ELSE -spend_micros END) AS gain FROM ads
WHERE ts >= '2026-01-08' AND ts < '2026-01-22' GROUP BY site ORDER BY gain DESC, site LIMIT 10;
