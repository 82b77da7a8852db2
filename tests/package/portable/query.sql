SELECT (time_hour::TIMESTAMPTZ AT TIME ZONE 'America/New_York')::DATE::VARCHAR AS day,
       count(*) AS flights, sum(distance) AS miles
FROM flights GROUP BY day ORDER BY day;
