-- Rows $1 up to $2, of $3 in all, made by Quern itself with the Star Schema Benchmark's distributions.
INSERT INTO lineorder
WITH names AS (
  SELECT ['AFRICA', 'AMERICA', 'ASIA', 'EUROPE', 'MIDDLE EAST'] AS regions,
         ['ALGERIA', 'ETHIOPIA', 'KENYA', 'MOROCCO', 'MOZAMBIQUE',
          'ARGENTINA', 'BRAZIL', 'CANADA', 'PERU', 'UNITED STATES',
          'CHINA', 'INDIA', 'INDONESIA', 'JAPAN', 'VIETNAM',
          'FRANCE', 'GERMANY', 'ROMANIA', 'RUSSIA', 'UNITED KINGDOM',
          'EGYPT', 'IRAN', 'IRAQ', 'JORDAN', 'SAUDI ARABIA'] AS nations),
cities AS (
  SELECT id, rpad(nations[1 + id // 10], 9, ' ') || (id % 10) AS city,
         nations[1 + id // 10] AS nation, regions[1 + id // 50] AS region
  FROM range(250) ids(id), names),
lines AS (
  SELECT line, (hash(line // 4, 1) % 30000)::BIGINT AS custkey,
         (hash(line, 2) % 2000)::BIGINT AS suppkey, (hash(line, 3) % 200000)::BIGINT AS partkey,
         1 + (hash(line, 4) % 50)::BIGINT AS quantity, (hash(line, 5) % 11)::BIGINT AS discount
  FROM range($1, $2) t(line)),
priced AS (
  SELECT *, 90000 + (partkey // 10) % 20001 + 100 * (partkey % 1000) AS price,
         'MFGR#' || (1 + hash(partkey, 6) % 5) AS mfgr, 1 + hash(partkey, 7) % 5 AS kind
  FROM lines)
SELECT DATE '1992-01-01' + (line * 2406 // $3)::INTEGER, line // 4, custkey, partkey, suppkey,
       quantity, quantity * price, discount, quantity * price * (100 - discount) // 100,
       6 * price // 10, c.city, c.nation, c.region, s.city, s.nation, s.region,
       mfgr, mfgr || kind, mfgr || kind || (1 + hash(partkey, 8) % 40)
FROM priced
LEFT JOIN cities c ON c.id = (hash(custkey, 9) % 250)::BIGINT
LEFT JOIN cities s ON s.id = (hash(suppkey, 10) % 250)::BIGINT;
