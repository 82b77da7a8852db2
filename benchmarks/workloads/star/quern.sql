CREATE TABLE lineorder (
  lo_orderdate DATE NOT NULL, lo_orderkey INTEGER, lo_custkey INTEGER, lo_partkey INTEGER,
  lo_suppkey INTEGER, lo_quantity INTEGER, lo_extendedprice INTEGER, lo_discount INTEGER,
  lo_revenue INTEGER, lo_supplycost INTEGER
) PARTITION BY month(lo_orderdate);
CREATE TABLE customer (c_custkey INTEGER, c_city VARCHAR, c_nation VARCHAR, c_region VARCHAR);
CREATE TABLE supplier (s_suppkey INTEGER, s_city VARCHAR, s_nation VARCHAR, s_region VARCHAR);
CREATE TABLE part (p_partkey INTEGER, p_mfgr VARCHAR, p_category VARCHAR, p_brand VARCHAR);
CREATE TABLE dates (
  d_datekey DATE, d_year INTEGER, d_yearmonthnum INTEGER, d_yearmonth VARCHAR, d_weeknuminyear INTEGER
);
COPY lineorder FROM '$data/lineorder.csv.zst';
COPY customer FROM '$data/customer.csv';
COPY supplier FROM '$data/supplier.csv';
COPY part FROM '$data/part.csv';
COPY dates FROM '$data/dates.csv';
CHECKPOINT;
-- untimed
COMPACT;
