// Opens and queries a database whose log is edited: as it lies in its file, or within a frame whose
// checksums are right. Only a crash or an internal error is a failure.
#include <fstream>

#include "../support/scratch_folder.h"
#include "edits.h"
#include "log/generation.h"
#include "quern/quern.hpp"

namespace quern::internal {
namespace {

class EditedLog {
 public:
  EditedLog() {
    Database database("original", {"threads=1", "sync=off"});
    database.Connect().Query(R"(
      CREATE TABLE t (ts TIMESTAMP, n INTEGER DEFAULT 1, s VARCHAR, l INTEGER[], d DECIMAL(20,2))
        PARTITION BY day(ts) CLUSTER BY (s);
      CREATE ROLLUP r AS SELECT ts::DATE AS day, s, sum(n) AS n FROM t WHERE n > 0 GROUP BY ALL;
      CREATE VIEW v AS SELECT sum(n) FROM t;
      BEGIN;
      INSERT INTO t VALUES ('2026-01-01', 2, 'a', [1, NULL], 1.5), ('2026-01-02', NULL, 'b', [], 0);
      COMMIT WITH (source = 'feed', position = 1);
      CREATE SNAPSHOT s;
      RESTORE TABLE t FROM SNAPSHOT s;
      DELETE FROM t WHERE s = 'b')");
    std::filesystem::copy("original", "edited");
    std::ifstream file(path_);
    log_.assign(std::istreambuf_iterator<char>(file), {});
    ReadFrames(std::string_view(log_).substr(kLogHeaderBytes), 1, kLogHeaderBytes, path_,
               [&](std::string_view contents) { commits_ += contents; });
  }

  void Write(fuzzing::Edits& input) const {
    std::ofstream file(path_);
    if (input.Choice() >= 240) {
      file << input.Apply(log_);
      return;
    }
    std::string frame = std::string(kFrameHeaderBytes, '\0') + input.Apply(commits_);
    FinishFrame(frame, 1, kLogHeaderBytes);
    file << log_.substr(0, kLogHeaderBytes) << frame;
  }

 private:
  const testing::ScratchFolder folder_;
  const std::string path_ = "edited/" + LogName(1);
  std::string log_;
  std::string commits_;
};

}  // namespace
}  // namespace quern::internal

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const quern::internal::EditedLog log;
  quern::fuzzing::Edits input(data, size);
  log.Write(input);
  try {
    quern::Database database("edited", {"threads=1", "read_only=true"});
    quern::Connection connection = database.Connect();
    for (const char* sql : {"FROM t", "FROM r", "FROM v", "FROM quern_sources()",
                            "FROM v AT (SNAPSHOT => s)", "FROM quern_snapshots()"}) {
      connection.Query(sql).ToString();
    }
  } catch (const quern::Error& error) {
    if (error.code() == quern::ErrorCode::kInternal) throw;
  }
  return 0;
}
