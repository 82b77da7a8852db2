-- Events $1 up to $2, of $3 in all, made by Quern itself. Tenants, sites and users are skewed.
INSERT INTO ads
WITH draws AS (
  SELECT i, hash(i, 1) % 1000003 / 1000003 AS a, hash(i, 2) % 1000003 / 1000003 AS b,
         hash(i, 3) % 1000003 / 1000003 AS c, hash(i, 4) % 1000003 / 1000003 AS outcome,
         hash(i, 5) % 1000003 / 1000003 AS d, hash(i, 6) % 1000003 / 1000003 AS e
  FROM range($1, $2) t(i)),
events AS (
  SELECT *, floor(pow(2001, a))::BIGINT * 7919 % 2000 AS tenant,
         floor(c * c * $3 / 4)::BIGINT AS person
  FROM draws)
SELECT TIMESTAMP '2026-01-01' + to_milliseconds(i * 2678400000 // $3), tenant, tenant * 10 + i % 6,
       CASE WHEN outcome < 0.93 THEN 'impression' WHEN outcome < 0.99 THEN 'click' ELSE 'conversion' END,
       ['US', 'IN', 'BR', 'JP', 'GB', 'DE', 'FR', 'MX'][1 + person % 8],
       ['android', 'ios', 'desktop', 'tv'][1 + person // 8 % 4],
       'site' || floor(pow(20001, b))::BIGINT || '.example',
       '/news/' || lower(hex(hash(floor(pow(100001, d))) % 68719476736)),
       (hash(person) // 2)::BIGINT,
       CASE WHEN outcome < 0.93 THEN 200 + floor(pow(9001, d)) ELSE 20000 + floor(pow(900001, d)) END::BIGINT,
       CASE WHEN e > 0.03 THEN round(exp(2 + 4.5 * e), 2) END
FROM events;
