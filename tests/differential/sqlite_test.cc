// Random statements must give what SQLite gives. For other statements than the usual ones, run it
// with --gtest_shuffle --gtest_repeat=N, which draws a new seed each time.
#include <gtest/gtest.h>
#include <sqlite3.h>

#include <algorithm>
#include <memory>

#include "differential/random_queries.h"
#include "quern/quern.hpp"

namespace quern::testing {
namespace {

using SortedRows = std::vector<std::string>;

class BothEngines {
 public:
  // Sealed tables are scanned on codes, and others from their tail.
  BothEngines(std::string tables, bool sealed) : tables_(std::move(tables)) {
    sqlite3* opened = nullptr;
    EXPECT_EQ(sqlite3_open(":memory:", &opened), SQLITE_OK);
    sqlite_.reset(opened);
    Run(tables_);
    if (sealed) connection_.Query("CHECKPOINT");
  }

  void Run(const std::string& sql) {
    FromSqlite(sql);
    FromQuern(sql);
  }

  // Returns whether there were any rows.
  bool Compare(const std::string& for_quern, const std::string& for_sqlite) {
    const SortedRows expected = FromSqlite(for_sqlite);
    EXPECT_EQ(FromQuern(for_quern), expected) << tables_ << for_quern;
    return !expected.empty();
  }

 private:
  SortedRows FromSqlite(const std::string& sql) {
    const auto add_row = [](void* rows, int count, char** values, char** /*names*/) {
      std::string& row = static_cast<SortedRows*>(rows)->emplace_back();
      for (int i = 0; i < count; ++i)
        row.append(values[i] == nullptr ? "NULL" : values[i]).append(" ");
      return 0;
    };
    SortedRows rows;
    EXPECT_EQ(sqlite3_exec(sqlite_.get(), sql.c_str(), add_row, &rows, nullptr), SQLITE_OK)
        << sqlite3_errmsg(sqlite_.get()) << "\n"
        << sql;
    std::ranges::sort(rows);
    return rows;
  }

  SortedRows FromQuern(const std::string& sql) {
    SortedRows rows;
    try {
      const Result result = connection_.Query(sql);
      rows.resize(result.row_count());
      for (size_t row = 0; row < rows.size(); ++row) {
        for (size_t i = 0; i < result.column_count(); ++i)
          rows[row].append(result.Text(row, i)).append(" ");
      }
    } catch (const Error& error) {
      ADD_FAILURE() << error.what() << "\n" << tables_ << sql;
    }
    std::ranges::sort(rows);
    return rows;
  }

  const std::string tables_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> sqlite_{nullptr, sqlite3_close};
  Database database_{":memory:", {"threads=1"}};
  Connection connection_ = database_.Connect({"integer_division=true"});
};

RandomQueries Seeded() {
  return RandomQueries(GTEST_FLAG_GET(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed()
                                               : 0);
}

TEST(AgainstSqlite, Queries) {
  constexpr int kDatabases = 20;
  constexpr int kQueries = 40;
  RandomQueries random = Seeded();
  int with_rows = 0;
  for (int round = 0; round < kDatabases; ++round) {
    BothEngines engines(random.Tables(), round % 2 == 0);
    for (int i = 0; i < kQueries; ++i) {
      const std::string query = random.Query();
      with_rows += engines.Compare(query, query);
    }
  }
  EXPECT_GT(with_rows, kDatabases * kQueries / 2);
}

TEST(AgainstSqlite, GroupingSets) {
  RandomQueries random = Seeded();
  for (int round = 0; round < 6; ++round) {
    BothEngines engines(random.Tables(), round % 2 == 0);
    for (int i = 0; i < 20; ++i) {
      const auto [with_sets, with_union] = random.GroupingSets();
      engines.Compare(with_sets, with_union);
    }
  }
}

TEST(AgainstSqlite, AnyAllAndIn) {
  RandomQueries random = Seeded();
  for (int round = 0; round < 8; ++round) {
    BothEngines engines(random.Tables(), round % 2 == 0);
    for (int i = 0; i < 30; ++i) {
      const auto [quantified, with_exists] = random.Quantified();
      engines.Compare(quantified, with_exists);
    }
    for (int i = 0; i < 6; ++i) {
      const std::string query = random.RowMembership();
      engines.Compare(query, query);
    }
  }
}

TEST(AgainstSqlite, RecursiveQueries) {
  RandomQueries random = Seeded();
  for (int round = 0; round < 6; ++round) {
    BothEngines engines(random.Tables(), round % 2 == 0);
    for (int i = 0; i < 10; ++i) {
      const std::string query = random.Recursion();
      engines.Compare(query, query);
    }
  }
}

TEST(AgainstSqlite, DeletesAndUpdates) {
  RandomQueries random = Seeded();
  for (int round = 0; round < 6; ++round) {
    BothEngines engines(random.Tables(), round % 2 == 0);
    for (int i = 0; i < 20; ++i) {
      const std::string change = random.Change();
      SCOPED_TRACE(change);
      engines.Run("BEGIN; " + change);
      engines.Compare("SELECT * FROM t0", "SELECT * FROM t0");
      engines.Run("ROLLBACK");
    }
  }
}

}  // namespace
}  // namespace quern::testing
