-- name: daily-visitors
SELECT CAST(ts AS DATE) AS d, count(*), count(DISTINCT visitor) FROM web GROUP BY d ORDER BY d;
-- name: site-reach
SELECT site, count(DISTINCT visitor) AS n FROM web GROUP BY site ORDER BY n DESC, site LIMIT 10;
-- name: phones
SELECT phone, count(DISTINCT visitor) AS n FROM web WHERE phone <> '' GROUP BY phone ORDER BY n DESC, phone LIMIT 10;
-- name: busiest-visitors
SELECT visitor, count(*) AS n FROM web GROUP BY visitor ORDER BY n DESC, visitor LIMIT 10;
-- name: busiest-addresses
SELECT ip, count(*) AS n, sum(reload), avg(width) FROM web GROUP BY ip ORDER BY n DESC, ip LIMIT 10;
-- name: phrase-reach
SELECT phrase, count(DISTINCT visitor) AS n FROM web WHERE phrase <> '' GROUP BY phrase ORDER BY n DESC, phrase LIMIT 10;
-- name: top-titles
SELECT title, count(*) AS n FROM web WHERE reload = 0 GROUP BY title ORDER BY n DESC, title LIMIT 10;
-- name: ads-or-search
SELECT channel, count(*) FROM web WHERE ad_network > 0 OR (engine = 2 AND NOT reload = 1) GROUP BY channel ORDER BY channel;
-- name: campaign-share
SELECT site, avg(CASE WHEN url LIKE '%utm_source=%' THEN 1 ELSE 0 END) AS s FROM web WHERE site < 20 GROUP BY site ORDER BY site;
-- name: sections
SELECT split_part(url, '/', 4) AS section, count(*) AS n FROM web GROUP BY section ORDER BY n DESC, section LIMIT 10;
-- for: clickhouse
SELECT splitByChar('/', url)[4] AS section, count(*) AS n FROM web GROUP BY section ORDER BY n DESC, section LIMIT 10;
-- name: site-sources
SELECT regexp_extract(url, 'utm_source=([a-z]+)', 1) AS source, count(*) AS n FROM web WHERE site = 30 GROUP BY source ORDER BY n DESC, source LIMIT 10;
-- name: first-phrases
SELECT phrase FROM web WHERE phrase <> '' ORDER BY phrase LIMIT 10;
-- name: latest-searches
SELECT ts, phrase FROM web WHERE phrase <> '' ORDER BY ts DESC, phrase LIMIT 10;
-- name: page-pairs
SELECT referrer, url, count(*) AS n FROM web WHERE site = 3 AND referrer <> '' GROUP BY referrer, url ORDER BY n DESC, referrer, url LIMIT 10;
-- name: last-views
SELECT channel, count(*) FROM (SELECT channel FROM web QUALIFY row_number() OVER (PARTITION BY visitor ORDER BY ts DESC, view_id) = 1)
GROUP BY channel ORDER BY channel;
-- name: loyalty
SELECT days, count(*) FROM (SELECT visitor, count(DISTINCT CAST(ts AS DATE)) AS days FROM web WHERE site < 50 GROUP BY visitor)
GROUP BY days ORDER BY days LIMIT 10;
-- name: searchers
SELECT count(*) FROM web WHERE visitor IN (SELECT visitor FROM web WHERE ad_network = 3);
-- name: hours-and-screens
SELECT hour(ts) AS h, width, count(*) FROM web GROUP BY h, width ORDER BY h, width;
-- name: top-of-sites
SELECT site, region, n FROM (SELECT site, region, count(*) AS n FROM web GROUP BY site, region)
QUALIFY row_number() OVER (PARTITION BY site ORDER BY n DESC, region) = 1 ORDER BY n DESC, site LIMIT 10;
-- name: stay
SELECT avg(seconds) FROM (SELECT date_diff('second', min(ts), max(ts)) AS seconds FROM web GROUP BY visitor);
