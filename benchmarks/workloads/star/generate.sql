-- The Star Schema Benchmark as a fact table and four dimensions, with the columns that its queries
-- read. Values follow the specification's distributions; the rows are not those of its generator.
-- Scale 1 is 6 million rows.
CREATE MACRO pick(id, salt, n) AS (hash(id::BIGINT * 64 + salt) % n::UBIGINT)::BIGINT;
CREATE MACRO customers() AS (30000 * $scale)::BIGINT;
CREATE MACRO suppliers() AS (2000 * $scale)::BIGINT;
CREATE MACRO parts() AS (200000 * floor(1 + log2(greatest($scale, 1))))::BIGINT;
CREATE MACRO lines() AS (6000000 * $scale)::BIGINT;
CREATE TABLE cities AS
SELECT row_number() OVER (ORDER BY region, nation, digit) - 1 AS id,
       rpad(nation, 9, ' ') || digit AS city, nation, region
FROM range(10) digits(digit), (
  SELECT 'AFRICA' AS region, unnest(['ALGERIA', 'ETHIOPIA', 'KENYA', 'MOROCCO', 'MOZAMBIQUE']) AS nation
  UNION ALL SELECT 'AMERICA', unnest(['ARGENTINA', 'BRAZIL', 'CANADA', 'PERU', 'UNITED STATES'])
  UNION ALL SELECT 'ASIA', unnest(['CHINA', 'INDIA', 'INDONESIA', 'JAPAN', 'VIETNAM'])
  UNION ALL SELECT 'EUROPE', unnest(['FRANCE', 'GERMANY', 'ROMANIA', 'RUSSIA', 'UNITED KINGDOM'])
  UNION ALL SELECT 'MIDDLE EAST', unnest(['EGYPT', 'IRAN', 'IRAQ', 'JORDAN', 'SAUDI ARABIA']));
COPY (
  SELECT k AS c_custkey, city AS c_city, nation AS c_nation, region AS c_region
  FROM range(customers()) t(k) JOIN cities ON id = pick(k, 9, 250) ORDER BY k
) TO '$out/customer.csv' (HEADER);
COPY (
  SELECT k AS s_suppkey, city AS s_city, nation AS s_nation, region AS s_region
  FROM range(suppliers()) t(k) JOIN cities ON id = pick(k, 10, 250) ORDER BY k
) TO '$out/supplier.csv' (HEADER);
COPY (
  SELECT k AS p_partkey, 'MFGR#' || (1 + pick(k, 6, 5)) AS p_mfgr,
         p_mfgr || (1 + pick(k, 7, 5)) AS p_category, p_category || (1 + pick(k, 8, 40)) AS p_brand
  FROM range(parts()) t(k)
) TO '$out/part.csv' (HEADER);
COPY (
  SELECT DATE '1992-01-01' + k::INT AS d_datekey, year(d_datekey) AS d_year,
         d_year * 100 + month(d_datekey) AS d_yearmonthnum, strftime(d_datekey, '%b%Y') AS d_yearmonth,
         1 + dayofyear(d_datekey) // 7 AS d_weeknuminyear
  FROM range(2557) t(k)
) TO '$out/dates.csv' (HEADER);
COPY (
  WITH drawn AS (
    SELECT line, pick(line, 3, parts()) AS partkey, 1 + pick(line, 4, 50) AS quantity,
           pick(line, 5, 11) AS discount, 90000 + (partkey // 10) % 20001 + 100 * (partkey % 1000) AS price
    FROM range(lines()) t(line))
  SELECT DATE '1992-01-01' + (line * 2406 // lines())::INT AS lo_orderdate, line // 4 AS lo_orderkey,
         pick(line // 4, 1, customers()) AS lo_custkey, partkey AS lo_partkey,
         pick(line, 2, suppliers()) AS lo_suppkey, quantity AS lo_quantity,
         quantity * price AS lo_extendedprice, discount AS lo_discount,
         quantity * price * (100 - discount) // 100 AS lo_revenue, 6 * price // 10 AS lo_supplycost
  FROM drawn
) TO '$out/lineorder.csv.zst' (HEADER);
