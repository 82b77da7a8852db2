// Random queries that mean the same to Quern and to SQLite.
#pragma once

#include <random>
#include <string>
#include <vector>

namespace quern::testing {

class RandomQueries {
 public:
  explicit RandomQueries(uint32_t seed) : random_(seed) {}

  // Makes the tables t0, t1 and t2, with few values, so that repeats, matches and NULLs are common.
  std::string Tables();
  // Its rows are the same in any order of evaluation.
  std::string Query();
  // A DELETE or an UPDATE of t0.
  std::string Change();

  // A recursive query that ends, with UNION or UNION ALL.
  std::string Recursion();
  // Tests rows with IN, of a query or of a long list.
  std::string RowMembership();

  // One question, spelled for Quern and with what SQLite has.
  struct Spellings {
    std::string for_quern;
    std::string for_sqlite;
  };
  // SQLite gets a union.
  Spellings GroupingSets();
  // ANY or ALL. SQLite gets their definition, in terms of EXISTS.
  Spellings Quantified();

 private:
  // The INTEGER and VARCHAR columns that are in reach.
  struct Columns {
    std::vector<std::string> numbers;
    std::vector<std::string> texts;

    Columns operator+(const Columns& other) const;
  };
  struct From {
    std::string sql;
    Columns columns;
  };

  size_t Below(size_t limit) { return random_() % limit; }
  bool OneIn(size_t odds) { return Below(odds) == 0; }
  std::string Pick(const std::vector<std::string>& choices) {
    return choices[Below(choices.size())];
  }

  // `depth` bounds the nesting that is still to come.
  std::string Number(const Columns& columns, int depth);
  std::string Text(const Columns& columns, int depth);
  std::string Condition(const Columns& columns, int depth);
  std::string SubqueryTest(const Columns& columns, int depth);
  std::string Aggregate(const Columns& own, const Columns& outer);
  std::string Window(const Columns& columns);
  std::string Exclusion();
  std::string Frame(bool allows_offsets);
  From Relation(const Columns& outer, int depth);
  From Joins(const Columns& outer, int depth);
  std::string Where(const Columns& own, const Columns& outer, int depth);
  // These have `width` INTEGER columns, named a, b and c.
  std::string Select(const Columns& outer, size_t width, int depth);
  std::string Compound(const Columns& outer, size_t width, int depth);

  std::mt19937 random_;
  int aliases_ = 0;
};

}  // namespace quern::testing
