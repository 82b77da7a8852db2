#!/usr/bin/env bash
# Tries the shell $1 as a script would use it.
set -uo pipefail
quern=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
failures=0

# expect STATUS OUTPUT ARGUMENT...
expect() {
  local output status
  output=$("$quern" "${@:3}" 2>errors)
  status=$?
  [[ $status == "$1" && $output == "$2" ]] && return
  printf 'quern %s\ngave status %s and\n%s\n%s\ninstead of\n%s\n\n' "${*:3}" $status "$output" "$(<errors)" "$2"
  failures=$((failures + 1))
}

expect_message() {
  grep -q "$1" errors && return
  printf '"%s" is not in\n%s\n\n' "$1" "$(<errors)"
  failures=$((failures + 1))
}

values="SELECT 1.5 AS n, 'a,\"b\"|' AS t, '' AS e, NULL AS z"
expect 0 $'n,t,e,z\n1.5,"a,""b""|","",' --format csv -c "$values"
expect 0 '[{"n":1.5,"t":"a,\"b\"|","e":"","z":null}]' --format json -c "$values"
expect 0 '[{"l":["x",null],"nan":"nan"}]' --format json -c "SELECT ['x', NULL] AS l, 'nan'::DOUBLE AS nan"
expect 0 '[]' --format json -c 'SELECT * FROM range(0)'
expect 0 '| n | t | e | z |
| ---: | --- | --- | --- |
| 1.5 | a,"b"\| |  | NULL |' --format markdown -c "$values"
expect 0 '┌──────┬─────────────┬────┐
│ wide │ control     │  n │
├──────┼─────────────┼────┤
│ 東京 │ \x1b[2J\n!  │ 42 │
└──────┴─────────────┴────┘' -c "SELECT '東京' AS wide, chr(27) || '[2J' || chr(10) || '! ' AS control, 42 AS n"

# Writes report on standard error, and are there for the next run.
expect 0 '' db -c 'CREATE TABLE t (s VARCHAR)' -c "INSERT INTO t VALUES ('a;
b')"
expect_message '^1 row$'
expect 0 $'n\n4' db --set read_only=true --format csv <<<'SELECT length(s) AS n FROM t; -- done'
expect 0 $'table_name,column_name,data_type,is_nullable\nt,s,VARCHAR,YES' db --format csv -c '.schema t'
expect 0 $'name,kind,rows,bytes\nv,view,,' --format csv -c 'CREATE VIEW v AS SELECT 1' -c .tables
expect 0 "t  2 $(printf '█%.0s' {1..75})" -c ".chart SELECT 't', 2"

expect 0 '' -c "CREATE TABLE t (ts TIMESTAMP) PARTITION BY day(ts) WITH (retention = '1 day')" \
  -c "INSERT INTO t VALUES (now()), ('2001-01-01')"
expect_message '^2 rows, of which 1 expired'
expect 1 '' gs://bucket/db -c 'SELECT 1'
expect_message 'cannot start with "gs:"'

printf 'SELECT 1 AS a;\n\nSELECT\n  nothing;\nSELECT 3;\n' >script.sql
expect 1 $'a\n1' --format csv -f script.sql
expect_message '^script.sql:3: error: .*nothing'
expect_message 'line 4, column 3'
expect_message '^    ^^^^^^^$'
expect 1 $'東\n1' --format csv <<<$'\nSELECT 1 AS "東"; SELECT \'東\' FROM FROM;'
expect_message 'syntax error at line 2, column 34'
expect_message '^ \{20\}^^^^$'

printf '\n.read script.sql\n' >outer.sql
expect 1 $'a\n1' --format csv -c ".read 'outer.sql'"
expect_message '^script.sql:3: error: '
echo '.read loop.sql' >loop.sql
expect 1 '' -f loop.sql
expect_message 'does a file read itself'
expect 1 '' -c '.read missing.sql'
expect_message 'cannot open missing.sql'

bar=$(printf '█%.0s' {1..72})
expect 0 "a"$'\n'"t, x  1 $bar"$'\n\n'"b"$'\n'"t, x  2 $bar" -c ".chart SELECT 't', 'x', 1 AS a, 2 AS b"
"$quern" -c ".chart SELECT DATE '2026-01-01' + (range // 2)::INTEGER, 200 + range % 2 AS status, range AS n FROM range(6)" >errors
expect_message '^200: n$'
expect_message '^201: n$'

# Only a terminal gets a table that is cut short.
script -qec "'$quern' -c '.maxrows 2' -c 'FROM range(100000)'" /dev/null >errors
expect_message 'The first 2 of 100000 rows'
"$quern" -c 'FROM range(100)' >errors
expect_message ' 99 '

"$quern" original &>errors <<'SQL'
CREATE TABLE "o'""dd" (s VARCHAR DEFAULT 'x', b BLOB, d DOUBLE, n BIGINT, j JSON, l VARCHAR[][], days DATE[]);
INSERT INTO "o'""dd" VALUES (E'it\'s;\r\n\\', X'00FF', '-0.0', -9223372036854775808, '{"a": 1}', [['a', NULL], []], []),
  (chr(27) || chr(0), X'', 'nan', NULL, 'null', [], ['2026-01-31', NULL]);
CREATE TABLE e (ts TIMESTAMP, n INTEGER) PARTITION BY day(ts);
CREATE ROLLUP daily AS SELECT date_trunc('day', ts) AS day, sum(n) AS n FROM e GROUP BY ALL;
CREATE VIEW b AS SELECT sum(n) AS a FROM e;
CREATE MACRO twice(x) AS 2 * x;
CREATE VIEW a AS SELECT twice(a) FROM b;
BEGIN;
INSERT INTO e VALUES ('2020-01-01', 1), ('2020-02-01', 2);
COMMIT WITH (source = 'feed', after = 0, position = 7);
SQL
"$quern" original --set read_only=true -c 'CREATE TEMP VIEW scratch AS SELECT 1' -c .dump >dump.sql
grep scratch dump.sql && failures=$((failures + 1))
expect 0 $'applied\ntrue' copy --format csv -f dump.sql
everything="FROM \"o'\"\"dd\" ORDER BY d; FROM a; FROM daily ORDER BY day; FROM quern_sources()"
expect 0 "$("$quern" original -c "$everything")" copy -c "$everything"
"$quern" original -c "ALTER TABLE e DROP EVENTS BEFORE '2020-01-15'" -c '.dump e' >dump.sql 2>errors
expect_message 'not in this dump: any history of "e" before 2020-01-15.*"daily"'
expect 0 $'n\n2' --format csv -f dump.sql -c 'SELECT sum(n) AS n FROM e'

expect 1 '' db -c 'BEGIN; DELETE FROM t'
expect_message 'without COMMIT'
expect 1 '' --set thread=1 -c 'SELECT 1'
expect_message 'did you mean "threads"'

# A compaction of damaged segments fails in the background. The table's name stays text.
table=$'"t\e[2J"'
add_segment="INSERT INTO $table FROM range(10); CHECKPOINT;"
expect 0 '' damaged --set threads=1 -c "CREATE TABLE $table (n BIGINT)" -c "$(for _ in {1..7}; do echo "$add_segment"; done)"
truncate --size=8 damaged/*.segment
expect 0 '' damaged --set threads=1 -c "$add_segment INSERT INTO $table FROM range(20000)"
expect_message '^warning: background compaction of "t\\x1b\[2J" failed.*segment'

exit $((failures > 0))
