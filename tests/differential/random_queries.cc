#include "differential/random_queries.h"

#include <algorithm>

namespace quern::testing {
namespace {

// Braces evaluate in order, so a seed makes the same text with every compiler.
std::string Words(std::initializer_list<std::string> words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : " ") + word;
  return text;
}

std::string Commas(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ", ") + item;
  return text;
}

}  // namespace

RandomQueries::Columns RandomQueries::Columns::operator+(const Columns& other) const {
  Columns both = *this;
  both.numbers.insert(both.numbers.end(), other.numbers.begin(), other.numbers.end());
  both.texts.insert(both.texts.end(), other.texts.begin(), other.texts.end());
  return both;
}

std::string RandomQueries::Tables() {
  std::string sql;
  for (const std::string table : {"t0", "t1", "t2"}) {
    std::vector<std::string> rows(3 + Below(8));
    const auto number = [&] { return Pick({"NULL", "-2", "0", "1", "1", "2", "3", "5"}); };
    for (std::string& row : rows) {
      row = "(" +
            Commas({number(), number(), number(), Pick({"NULL", "''", "'ab'", "'b'", "'ba'"})}) +
            ")";
    }
    sql +=
        Words({"CREATE TABLE", table, "(a INTEGER, b INTEGER, c INTEGER, s VARCHAR); INSERT INTO",
               table, "VALUES", Commas(rows), ";\n"});
  }
  return sql;
}

std::string RandomQueries::Number(const Columns& columns, int depth) {
  const auto number = [&] { return Number(columns, depth - 1); };
  switch (depth <= 0 ? 0 : Below(12)) {
    case 1:
    case 2:
      return Words({"(", number(), Pick({"+", "-", "*", "/", "%"}), number(), ")"});
    case 3:
      return Words({Pick({"coalesce(", "nullif("}), number(), ",", number(), ")"});
    case 4:
      return Words({"CASE WHEN", Condition(columns, depth - 1), "THEN", number(),
                    OneIn(3) ? "" : "ELSE " + number(), "END"});
    case 5:
      return Words({"CASE", number(), "WHEN", number(), "THEN", number(), "ELSE", number(), "END"});
    case 6:
      return OneIn(2) ? Words({"abs(", number(), ")"})
                      : Words({"length(", Text(columns, depth - 1), ")"});
    case 7: {
      const From from = Joins(columns, depth - 1);
      return Words({"(SELECT", Aggregate(from.columns, columns), "FROM", from.sql,
                    Where(from.columns, columns, depth - 1), ")"});
    }
    case 8:
      return Words({"(", Compound(columns, 1, depth - 1), "ORDER BY 1", Pick({"ASC", "DESC"}),
                    "NULLS LAST LIMIT 1 OFFSET", Pick({"0", "0", "1"}), ")"});
    default:
      return OneIn(5) ? Pick({"0", "1", "2", "3"}) : Pick(columns.numbers);
  }
}

std::string RandomQueries::Text(const Columns& columns, int depth) {
  if (columns.texts.empty() || OneIn(5)) return Pick({"'ab'", "'b'", "''"});
  switch (depth <= 0 ? 0 : Below(5)) {
    case 1:
      return Words({"(", Text(columns, depth - 1), "||", Text(columns, depth - 1), ")"});
    case 2:
      return Words({"substr(", Text(columns, depth - 1), ", 2)"});
    default:
      return Pick(columns.texts);
  }
}

std::string RandomQueries::SubqueryTest(const Columns& columns, int depth) {
  const std::string negation = Pick({"", "NOT"});
  if (OneIn(2)) return Words({negation, "EXISTS (", Compound(columns, 1, depth), ")"});
  if (OneIn(4)) {
    return Words({"(", Number(columns, 0), ",", Number(columns, 0), ")", negation, "IN (",
                  Compound(columns, 2, depth), ")"});
  }
  return Words({Number(columns, depth), negation, "IN (", Compound(columns, 1, depth), ")"});
}

std::string RandomQueries::Condition(const Columns& columns, int depth) {
  const auto number = [&] { return Number(columns, depth - 1); };
  const auto comparison = [&] {
    return Pick({"=", "=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"});
  };
  switch (Below(depth <= 0 ? 7 : 13)) {
    case 0:
      return Words({number(), Pick({"IS NULL", "IS NOT NULL"})});
    case 1:
      return Words({number(), Pick({"", "NOT"}), "BETWEEN", number(), "AND", number()});
    case 2:
      // Only SQLite reads IN ((query)) as a list of one value.
      return Words({number(), Pick({"", "NOT"}), "IN (",
                    Pick({"1, 2", "0, NULL", "-2, 3, 5", number() + " + 0"}), ")"});
    case 3:
      return Words({Text(columns, depth), OneIn(2)
                                              ? Pick({"LIKE 'a%'", "NOT LIKE '_a'", "LIKE '%b%'"})
                                              : Words({comparison(), Text(columns, depth)})});
    case 7:
    case 8:
      return Words({"(", Condition(columns, depth - 1), Pick({"AND", "OR"}),
                    Condition(columns, depth - 1), ")"});
    case 9:
      return Words({"NOT (", Condition(columns, depth - 1), ")"});
    case 10:
    case 11:
      return SubqueryTest(columns, depth - 1);
    default:
      return Words({number(), comparison(), number()});
  }
}

std::string RandomQueries::Aggregate(const Columns& own, const Columns& outer) {
  const std::string call =
      OneIn(4) ? "count(*)"
               : Words({Pick({"count(", "sum(", "min(", "max("}), OneIn(4) ? "DISTINCT" : "",
                        Pick(own.numbers), OneIn(3) ? "+ " + Number(own + outer, 0) : "", ")"});
  return OneIn(5) ? Words({call, "FILTER (WHERE", Pick(own.numbers), "> 0 )"}) : call;
}

std::string RandomQueries::Exclusion() {
  return OneIn(2) ? "" : "EXCLUDE " + Pick({"CURRENT ROW", "GROUP", "TIES", "NO OTHERS"});
}

std::string RandomQueries::Frame(bool allows_offsets) {
  if (!allows_offsets) return Pick({"", "RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"});
  return Words({Pick({"RANGE", "GROUPS"}), "BETWEEN",
                Pick({"1 PRECEDING AND 2 FOLLOWING", "2 PRECEDING AND 1 PRECEDING",
                      "CURRENT ROW AND 1 FOLLOWING", "UNBOUNDED PRECEDING AND 1 PRECEDING",
                      "1 FOLLOWING AND UNBOUNDED FOLLOWING"}),
                Exclusion()});
}

std::string RandomQueries::Window(const Columns& columns) {
  const std::string partition = OneIn(2) ? "PARTITION BY " + Pick(columns.numbers) : "";
  const auto key = [&](const std::string& column) {
    return Words({column, Pick({"ASC", "DESC"}), Pick({"NULLS FIRST", "NULLS LAST"})});
  };
  const auto sum = [&] {
    return Words({Pick({"sum(", "count(", "min(", "max("}), Pick(columns.numbers), ")"});
  };
  if (OneIn(2)) {
    const bool ranks = OneIn(3);
    return Words({ranks ? Pick({"rank()", "dense_rank()"}) : sum(), "OVER (", partition, "ORDER BY",
                  key(Pick(columns.numbers)), ranks ? "" : Frame(OneIn(2)), ")"});
  }
  // These tell ties apart, so only rows that are equal may tie.
  std::vector<std::string> keys;
  for (const std::string& column : columns.numbers) keys.push_back(key(column));
  for (const std::string& column : columns.texts) keys.push_back(key(column));
  const std::string value = Pick(columns.numbers);
  return Words({Pick({"row_number()", "ntile(3)", "lag(" + value + ")", "lead(" + value + ", 2, 7)",
                      "first_value(" + value + ")", "last_value(" + value + ")",
                      "nth_value(" + value + ", 2)", sum()}),
                "OVER (", partition, "ORDER BY", Commas(keys), "ROWS BETWEEN",
                Pick({"2 PRECEDING AND CURRENT ROW", "1 PRECEDING AND 1 FOLLOWING",
                      "1 FOLLOWING AND 3 FOLLOWING"}),
                Exclusion(), ")"});
}

RandomQueries::From RandomQueries::Relation(const Columns& outer, int depth) {
  const std::string alias = "r" + std::to_string(aliases_++);
  if (depth > 0 && OneIn(4)) {
    return {Words({"(", Compound(outer, 2, depth - 1), ")", alias}),
            {{alias + ".a", alias + ".b"}}};
  }
  return {Words({Pick({"t0", "t1", "t2"}), alias}),
          {{alias + ".a", alias + ".b", alias + ".c"}, {alias + ".s"}}};
}

RandomQueries::From RandomQueries::Joins(const Columns& outer, int depth) {
  // Only the outermost query has RIGHT and FULL joins, and more than two tables.
  const bool is_outermost = outer.numbers.empty();
  From from = Relation(outer, depth);
  for (int joins = is_outermost ? 2 : 1; joins > 0 && OneIn(3); --joins) {
    const From right = Relation(outer, depth);
    const std::string kind =
        is_outermost ? Pick({"", "LEFT", "RIGHT", "FULL"}) : Pick({"", "LEFT"});
    std::string on = Words(
        {Pick(from.columns.numbers), Pick({"=", "=", "=", "<"}), Pick(right.columns.numbers)});
    from.columns = from.columns + right.columns;
    if (OneIn(3)) {
      on = Words({on, Pick({"AND", "OR"}), Pick((from.columns + outer).numbers),
                  Pick({"<", "=", "<>"}), Number(from.columns, 0)});
    }
    if (is_outermost && OneIn(4))
      on = Words({on, Pick({"AND", "OR"}), SubqueryTest(from.columns, 0)});
    from.sql = Words({from.sql, kind, "JOIN", right.sql, "ON", on});
  }
  return from;
}

std::string RandomQueries::Where(const Columns& own, const Columns& outer, int depth) {
  std::vector<std::string> conditions;
  if (!outer.numbers.empty() && OneIn(2))
    conditions.push_back(Words({Pick(own.numbers), "=", Pick(outer.numbers)}));
  if (OneIn(2)) conditions.push_back(Condition(own + outer, depth));
  if (conditions.empty()) return "";
  return Words({"WHERE", conditions[0], conditions.size() > 1 ? "AND " + conditions[1] : ""});
}

std::string RandomQueries::Select(const Columns& outer, size_t width, int depth) {
  const From from = Joins(outer, depth);
  std::string rest = Words({"FROM", from.sql, Where(from.columns, outer, depth)});
  std::vector<std::string> items(width);
  if (OneIn(3)) {
    const Columns keys = {{Pick(from.columns.numbers), Pick(from.columns.numbers)}};
    const bool has_keys = !OneIn(4);
    for (std::string& item : items) {
      item = has_keys && OneIn(2) ? Number(keys + outer, depth) : Aggregate(from.columns, outer);
    }
    if (has_keys) rest += " GROUP BY " + Commas(keys.numbers);
    if (OneIn(3)) {
      rest = Words({rest, "HAVING", Aggregate(from.columns, outer), Pick({"<", ">="}),
                    has_keys ? Number(keys + outer, depth) : "2"});
    }
  } else {
    for (std::string& item : items) item = Number(from.columns + outer, depth);
    if (OneIn(4)) items[Below(width)] = Window(from.columns);
  }
  for (size_t i = 0; i < width; ++i) items[i] += std::string(" AS ") + "abc"[i];
  return Words({"SELECT", OneIn(6) ? "DISTINCT" : "", Commas(items), rest});
}

std::string RandomQueries::Compound(const Columns& outer, size_t width, int depth) {
  if (!OneIn(5)) return Select(outer, width, depth);
  return Words({Select(outer, width, depth), Pick({"UNION", "UNION ALL", "INTERSECT", "EXCEPT"}),
                Select(outer, width, depth)});
}

std::string RandomQueries::Query() {
  aliases_ = 0;
  const int depth = 1 + static_cast<int>(Below(3));
  if (OneIn(8)) {
    return Words({"WITH w AS (", Compound({}, 2, depth - 1),
                  ") SELECT x.a, y.b FROM w x JOIN w y ON x.a = y.a WHERE",
                  Condition({{"x.b", "y.b"}}, 1)});
  }
  return Words(
      {Compound({}, 3, depth),
       OneIn(5) ? "ORDER BY 2 DESC NULLS LAST, 1 NULLS FIRST, 3 NULLS LAST LIMIT 4 OFFSET 1" : ""});
}

std::string RandomQueries::Change() {
  const Columns own = {{"t0.a", "t0.b", "t0.c"}, {"t0.s"}};
  // SQLite would let a subquery see the rows that the statement has already changed.
  const auto from_others = [&](auto make) {
    std::string sql;
    do {
      sql = make();
    } while (sql.find("t0 r") != std::string::npos);
    return sql;
  };
  const std::string where = from_others([&] { return Condition(own, 2); });
  if (OneIn(3)) return "DELETE FROM t0 WHERE " + where;
  return Words({"UPDATE t0 SET b =", from_others([&] { return Number(own, 2); }),
                ", c = t0.b WHERE", where});
}

std::string RandomQueries::Recursion() {
  const Columns both = {{"r.a", "r.b", "t1.a", "t1.b", "t1.c"}, {"t1.s"}};
  const bool all = OneIn(2);
  return Words({"WITH RECURSIVE r(a, b, depth) AS (SELECT a, b, 0 FROM t0 UNION", all ? "ALL" : "",
                "SELECT", Pick(both.numbers), ", (", Number(both, 1), ") % 5,",
                all ? "depth + 1" : "0", "FROM r", Pick({"", "LEFT"}), "JOIN",
                Pick({"t1", "(SELECT DISTINCT * FROM t2) t1"}), "ON r.b = t1.a WHERE depth < 3 AND",
                Condition(both, 1), ") SELECT * FROM r"});
}

std::string RandomQueries::RowMembership() {
  if (OneIn(2)) {
    return Words({"SELECT *, CAST((a,", Pick({"b", "1", "NULL"}), ", s) IN (SELECT a,",
                  Pick({"b", "c", "1"}), ", s FROM t1",
                  Pick({"", "WHERE t1.c = t0.c", "WHERE t1.c < t0.c"}), ") AS INTEGER) FROM t0"});
  }
  std::vector<std::string> rows(70 + Below(40));
  const auto number = [&] { return OneIn(30) ? "NULL" : std::to_string(Below(12)); };
  for (std::string& row : rows) {
    row = "(" + Commas({number(), number(), Pick({"''", "'ab'", "'b'", "'c'"})}) + ")";
  }
  return Words({"SELECT *, CAST((a, b, s) IN (", Commas(rows), ") AS INTEGER) FROM t0"});
}

RandomQueries::Spellings RandomQueries::Quantified() {
  const bool of_rows = OneIn(3);
  const std::string left = of_rows ? "(t0.a, t0.b)" : Pick({"t0.a", "t0.a + t0.b", "1"});
  const std::string right = of_rows ? "t1.a, t1.b" : "t1.a";
  const std::string comparison = Pick({"=", "<>", "<", "<=", ">", ">="});
  const std::string rows =
      "FROM t1 WHERE " + Pick({"1 = 1", "t1.a > 0 AND t1.b < 5", "t1.c = t0.c", "t1.c < t0.c",
                               "t1.c >= t0.c", "t1.s = t0.s AND t0.b > 0"});
  const bool all = OneIn(2);
  const std::string test =
      Words({left, comparison, all ? "ALL" : "ANY", "(SELECT", right, rows, ")"});
  const auto some_row_is = [&](const std::string& truth) {
    return Words(
        {"EXISTS (SELECT 1", rows, "AND (", left, comparison, "(", right, ")) IS", truth, ")"});
  };
  const std::string meaning =
      Words({"CASE WHEN", some_row_is(all ? "FALSE" : "TRUE"), "THEN", all ? "0" : "1", "WHEN",
             some_row_is("NULL"), "THEN NULL ELSE", all ? "1" : "0", "END"});
  const std::string before = OneIn(2) ? "SELECT *, CAST((" : "";
  const auto query = [&](const std::string& value) {
    return before.empty() ? "SELECT * FROM t0 WHERE " + value
                          : before + value + ") AS INTEGER) FROM t0";
  };
  return {query(test), query(meaning)};
}

RandomQueries::Spellings RandomQueries::GroupingSets() {
  const From from = Joins({}, 1);
  const std::string rest = Words({"FROM", from.sql, Where(from.columns, {}, 1)});
  const std::vector<std::string> keys = {from.columns.numbers.front(), from.columns.numbers.back()};
  const std::string aggregates = Commas({Aggregate(from.columns, {}), Aggregate(from.columns, {})});
  std::vector<std::string> sets;
  std::string with_union;
  for (size_t count = 1 + Below(3); count > 0; --count) {
    const size_t left_out = sets.empty() ? 0 : Below(4);
    std::vector<std::string> set;
    std::vector<std::string> items;
    for (size_t i = 0; i < keys.size(); ++i) {
      const bool has_key = (left_out & (2 >> i)) == 0;
      if (has_key) set.push_back(keys[i]);
      items.push_back(has_key ? keys[i] : "NULL");
    }
    with_union += Words({sets.empty() ? "" : " UNION ALL", "SELECT", Commas(items), ",",
                         std::to_string(left_out), ",", aggregates, rest,
                         set.empty() ? "" : "GROUP BY " + Commas(set)});
    sets.push_back("(" + Commas(set) + ")");
  }
  return {Words({"SELECT", Commas(keys), ", grouping(", Commas(keys), "),", aggregates, rest,
                 "GROUP BY GROUPING SETS (", Commas(sets), ")"}),
          with_union};
}

}  // namespace quern::testing
