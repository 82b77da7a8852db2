-- Three million real US flights of 2001, each joined to its airports. Scale is not used.
COPY (
  SELECT f.date AS departed, f.origin, o.state AS origin_state, o.city AS origin_city,
         f.destination, d.state AS destination_state, f.delay, f.distance
  FROM '$downloads/flights-3m.parquet' f
  LEFT JOIN '$downloads/airports.csv' o ON o.iata = f.origin
  LEFT JOIN '$downloads/airports.csv' d ON d.iata = f.destination
  ORDER BY ALL
) TO '$out/flights.csv' (HEADER);
