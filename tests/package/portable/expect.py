"""Writes the flights to flights.parquet with pyarrow, and prints what query.sql must answer."""

import sys
from collections import defaultdict
from zoneinfo import ZoneInfo

import pyarrow.csv
import pyarrow.parquet

flights = pyarrow.csv.read_csv(sys.argv[1])
pyarrow.parquet.write_table(flights, "flights.parquet")

new_york = ZoneInfo("America/New_York")
distances = defaultdict(list)
for flight in flights.select(["time_hour", "distance"]).to_pylist():
    distances[flight["time_hour"].astimezone(new_york).date()].append(flight["distance"])

print("day,flights,miles")
for day, miles in sorted(distances.items()):
    print(day, len(miles), sum(miles), sep=",")
