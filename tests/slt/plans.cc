// Runs every file of tests/sql under each of the plans that must give the same answers.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "quern/tasks.hpp"
#include "slt/record.h"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

// What is done after each statement that may have written.
enum class Maintenance { kNone, kCheckpoint, kCompact, kReopen };

struct Plan {
  std::string name;
  Maintenance maintenance;
  std::vector<std::string> options;
  std::vector<std::string> settings;
  int runs_of_query = 1;  // The last is judged.
  bool splits_queries = false;
};

std::vector<Plan> Plans() {
  return {
      {"default", Maintenance::kNone, {"threads=4"}},
      {"one_thread", Maintenance::kNone, {"threads=1"}},
      {"sealed", Maintenance::kCheckpoint, {"threads=4"}},
      {"compacted", Maintenance::kCompact, {"threads=1"}},
      {"reopened", Maintenance::kReopen, {"threads=2"}},
      {"no_rollups", Maintenance::kCheckpoint, {"threads=2"}, {"use_rollups=false"}},
      {"no_indexes", Maintenance::kCheckpoint, {"threads=2"}, {"use_indexes=false"}},
      {"cached", Maintenance::kCheckpoint, {"threads=2", "result_cache=16MB"}, {}, 3},
      {"split", Maintenance::kCheckpoint, {"threads=1"}, {}, 1, true},
      {"avx2", Maintenance::kCheckpoint, {"threads=2", "simd=avx2"}},
      {"baseline", Maintenance::kCheckpoint, {"threads=2", "simd=baseline"}},
  };
}

bool ProcessorRuns(const Plan& plan) {
  try {
    Database(":memory:", plan.options).Close();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) throw;
    return false;
  }
}

// These show how data lies, which is just what the plans vary.
bool ShowsLayout(const Record& record) {
  return record.head[0] == "query" && (record.sql.starts_with("EXPLAIN") ||
                                       record.sql.find("quern_segments") != std::string::npos);
}

bool Applies(const Record& record, const Plan& plan) {
  const auto holds = [&](const std::string& name) { return name == "quern" || name == plan.name; };
  return std::all_of(record.only_if.begin(), record.only_if.end(), holds) &&
         std::none_of(record.skip_if.begin(), record.skip_if.end(), holds) &&
         (plan.name == "default" || !ShowsLayout(record));
}

// Nothing for a query that cannot be split.
std::optional<Result> RunAsTasks(Connection& connection, const std::string& sql) {
  std::optional<SplitQuery> split;
  try {
    split.emplace(connection, sql, ListOf<Value>(), 3);
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("cannot be split") == std::string_view::npos) throw;
    return std::nullopt;
  }
  std::vector<std::string> partials;
  for (size_t i = 0; i < split->task_count(); ++i) {
    partials.push_back(RunTask(connection, split->Task(i)));
  }
  return split->Merge(std::vector<std::string_view>(partials.begin(), partials.end()));
}

class FileUnderPlan : public ::testing::Test {
 public:
  FileUnderPlan(std::string path, Plan plan) : path_(std::move(path)), plan_(std::move(plan)) {
    plan_.options.emplace_back("sync=off");
  }

  void TestBody() override {
    // The cases read the files of tests/sql/data as data/NAME.
    std::filesystem::create_directory_symlink(QUERN_SOURCE_DIR "/tests/sql/data", "data");
    Open();
    const std::vector<Record> records = ReadRecords(path_);
    ASSERT_FALSE(records.empty());
    for (const Record& record : records) {
      if (!Applies(record, plan_)) continue;
      if (record.head[0] == "restart") {
        options_.clear();
        settings_.clear();
        Open();
      } else if (record.head[0] == "connect") {
        SwitchConnection({record.head.begin() + 1, record.head.end()});
      } else if (const auto problem = Judge(record, [&] { return Run(record); })) {
        ADD_FAILURE_AT(path_.c_str(), record.line) << record.sql << "\n" << *problem;
      } else if (record.head[1] == "ok" && record.sql.starts_with("SET ")) {
        settings_.push_back(record.sql);
      } else if (!record.sql.starts_with("SELECT") && !connection_->in_transaction() &&
                 waiting_.empty()) {
        RunMaintenance();
      }
    }
    database_->Close();
  }

 private:
  void Open() {
    if (database_) database_->Close();
    database_.emplace("database", plan_.options);
    Connect();
  }

  // A connection with an open transaction waits until its options are named again.
  void SwitchConnection(std::vector<std::string> options) {
    if (connection_->in_transaction()) waiting_.emplace(options_, *std::move(connection_));
    options_ = std::move(options);
    settings_.clear();
    auto waiting = waiting_.extract(options_);
    if (waiting.empty()) return Connect();
    connection_ = std::move(waiting.mapped());
  }

  void Connect() {
    std::vector<std::string> options = plan_.settings;
    options.insert(options.end(), options_.begin(), options_.end());
    connection_ = database_->Connect(options);
    for (const std::string& setting : settings_) connection_->Query(setting);
  }

  Result Run(const Record& record) {
    const bool is_query = record.sql.starts_with("SELECT") || record.sql.starts_with("WITH");
    for (int run = 1; is_query && run < plan_.runs_of_query; ++run) connection_->Query(record.sql);
    if (is_query && plan_.splits_queries && StatementLength(record.sql) == 0) {
      if (std::optional<Result> merged = RunAsTasks(*connection_, record.sql)) {
        return *std::move(merged);
      }
    }
    return connection_->Query(record.sql);
  }

  void RunMaintenance() {
    if (plan_.maintenance == Maintenance::kReopen) Open();
    if (plan_.maintenance == Maintenance::kCheckpoint) database_->Connect().Query("CHECKPOINT");
    if (plan_.maintenance == Maintenance::kCompact) database_->Connect().Query("COMPACT");
  }

  std::string path_;
  Plan plan_;
  ScratchFolder folder_;
  std::vector<std::string> options_;  // Of the latest `connect`.
  std::vector<std::string> settings_;
  std::optional<Database> database_;
  std::optional<Connection> connection_;
  std::map<std::vector<std::string>, Connection> waiting_;
};

}  // namespace
}  // namespace quern::testing

// A test is named FILE.PLAN, so --gtest_filter='rollup.*' runs one file.
int main(int argc, char** argv) {
  using quern::testing::FileUnderPlan;
  testing::InitGoogleTest(&argc, argv);
  for (const auto& plan : quern::testing::Plans()) {
    if (!ProcessorRuns(plan)) continue;
    for (const auto& file : std::filesystem::directory_iterator(QUERN_SOURCE_DIR "/tests/sql")) {
      if (file.path().extension() != ".slt") continue;
      std::string suite = file.path().stem();
      std::replace(suite.begin(), suite.end(), '-', '_');
      testing::RegisterTest(suite.c_str(), plan.name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                            [=] { return new FileUnderPlan(file.path(), plan); });
    }
  }
  return RUN_ALL_TESTS();
}
