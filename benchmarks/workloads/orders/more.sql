-- name: funnel
SELECT kind, count(DISTINCT order_id) FROM events GROUP BY kind ORDER BY kind;
-- name: order-spans
SELECT avg(epoch(last - first)) FROM (SELECT min(ts) AS first, max(ts) AS last FROM events GROUP BY order_id);
-- name: slowest-steps
SELECT kind, avg(epoch(ts - before)) FROM (SELECT kind, ts, lag(ts) OVER (PARTITION BY order_id ORDER BY ts) AS before FROM events)
GROUP BY kind ORDER BY kind;
-- name: last-kinds
SELECT kind, count(*) FROM (SELECT arg_max(kind, ts) AS kind FROM events GROUP BY order_id) GROUP BY kind ORDER BY kind;
-- name: depot-weights
SELECT details->>'depot' AS depot, sum((details->>'weight')::INTEGER) AS w FROM events WHERE kind = 'arrived' GROUP BY depot ORDER BY w DESC LIMIT 10;
-- name: lost-by-country
SELECT country, count(*) AS n FROM events e JOIN orders o ON o.id = e.order_id JOIN customers USING (customer) WHERE kind = 'lost'
GROUP BY country ORDER BY n DESC, country LIMIT 10;
-- name: monthly-sales
SELECT date_trunc('month', placed) AS m, sum(amount * price), count(DISTINCT customer) FROM items i JOIN orders o ON o.id = i.order_id
JOIN products USING (product) GROUP BY m ORDER BY m;
-- name: best-products
SELECT product, category, sum(amount) AS n FROM items JOIN products USING (product) GROUP BY product, category ORDER BY n DESC, product LIMIT 10;
-- name: never-ordered
SELECT count(*) FROM customers c LEFT JOIN orders o USING (customer) WHERE o.id IS NULL;
-- name: cohorts
SELECT month(first) AS m, count(*) FROM (SELECT customer, min(placed) AS first FROM orders GROUP BY customer) GROUP BY m ORDER BY m;
-- name: days-between
SELECT median(epoch(placed - before)) FROM (SELECT placed, lag(placed) OVER (PARTITION BY customer ORDER BY placed) AS before FROM orders);
-- name: basket-sizes
SELECT n, count(*) FROM (SELECT order_id, count(*) AS n FROM items GROUP BY order_id) GROUP BY n ORDER BY n;
-- name: category-leaders
SELECT category, product, s FROM (SELECT category, product, sum(amount * price) AS s FROM items JOIN products USING (product) GROUP BY ALL)
QUALIFY rank() OVER (PARTITION BY category ORDER BY s DESC) = 1 ORDER BY category, product;
-- name: paid-to-packed
SELECT avg(epoch(b.ts - a.ts)) FROM events a JOIN events b USING (order_id) WHERE a.kind = 'paid' AND b.kind = 'packed';
-- name: young-buyers
SELECT category, count(*) AS n FROM items i JOIN orders o ON o.id = i.order_id JOIN customers USING (customer) JOIN products USING (product)
WHERE born >= 2000 AND country = 'country-2' GROUP BY category ORDER BY n DESC, category LIMIT 5;
-- name: one-product
SELECT month(placed) AS m, sum(amount) FROM items i JOIN orders o ON o.id = i.order_id WHERE product = 7919 GROUP BY m ORDER BY m;
-- name: above-average
SELECT count(*) FROM items i JOIN products p USING (product) WHERE price > (SELECT avg(price) FROM products q WHERE q.category = p.category);
-- name: stuck
SELECT count(*) FROM (SELECT order_id FROM events WHERE ts < '2026-07-01' GROUP BY order_id HAVING max(step) < 7);
-- name: daily-kinds
SELECT CAST(ts AS DATE) AS d, count(*) FILTER (WHERE kind = 'created'), count(*) FILTER (WHERE kind = 'lost') FROM events GROUP BY d ORDER BY d;
-- name: heavy-and-late
SELECT order_id, ts FROM events WHERE (details->>'weight')::INTEGER > 29000 AND (details->>'$$.flags[0]') = 'late' ORDER BY ts DESC, order_id LIMIT 10;
