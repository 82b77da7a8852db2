#include "session/host/arrow_tables.h"

#include <algorithm>

#include "base/error.h"
#include "base/mutex.h"
#include "format/arrow/stream.h"

namespace quern::internal {
namespace {

class ArrowReadings {
 public:
  ArrowReadings(std::string_view name, ArrowStream first, ArrowOpener reopen)
      : name_(name),
        unread_(std::move(first)),
        schema_(unread_->schema()),
        reopen_(std::move(reopen)) {}

  const Schema& schema() const { return schema_; }

  ArrowStream Next() {
    const MutexLock lock(mutex_);
    if (unread_) return *std::exchange(unread_, std::nullopt);
    if (!reopen_) {
      Fail(ErrorCode::kInvalid, "the Arrow stream ", Quoted(name_), " can be read only once; ",
           "copy it into a table, or register a function that opens it");
    }
    ArrowOwner<ArrowArrayStream> opened;
    reopen_(opened.get());
    ArrowStream stream(opened.get());
    if (!std::ranges::equal(stream.schema(), schema_, [](const Field& a, const Field& b) {
          return a.name == b.name && a.type == b.type;
        })) {
      Fail(ErrorCode::kInvalid, "the columns of the Arrow stream ", Quoted(name_),
           " have changed; register it again");
    }
    return stream;
  }

 private:
  const std::string name_;
  std::optional<ArrowStream> unread_ ABSL_GUARDED_BY(mutex_);
  const Schema schema_;
  const ArrowOpener reopen_;
  Mutex mutex_;
};

}  // namespace

void ArrowTables::Add(std::string_view name, ArrowStream first, ArrowOpener reopen) {
  // A stream does not say how long it is, so joins should not build their tables from it.
  constexpr double kGuessedRows = 1e6;
  const auto readings = std::make_shared<ArrowReadings>(name, std::move(first), std::move(reopen));
  const auto open = [readings](std::vector<size_t> positions) {
    return readings->Next().Read(std::move(positions));
  };
  tables_[AsciiLower(name)] = {"Arrow " + Quoted(name), readings->schema(), open, kGuessedRows};
}

void ArrowTables::Remove(std::string_view name) { tables_.erase(AsciiLower(name)); }

std::optional<TableSource> ArrowTables::Find(std::string_view name) const {
  const auto found = tables_.find(AsciiLower(name));
  return found == tables_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace quern::internal
