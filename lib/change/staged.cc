#include "change/staged.h"

#include "base/error.h"
#include "catalog/layouts.h"

namespace quern::internal {
namespace {

TableEdit EditThatAdds(const Table& staged) {
  TableEdit edit = {.loaded_rows = staged.rows_written};
  for (const uint64_t id : LayoutIds(staged)) {
    edit.layouts.push_back({.layout = id, .added = *LayoutOf(staged, id).segments});
  }
  return edit;
}

}  // namespace

Table StageRows(PendingRows& rows, const Context& context) {
  TableEdit load = rows.Finish(context);
  load.added_times = rows.times();
  return WithOnlyLoad(*rows.table(), load);
}

void RequireStagedFiles(const Table& staged) {
  for (const uint64_t layout : LayoutIds(staged)) {
    const std::vector<LiveSegment>& segments = *LayoutOf(staged, layout).segments;
    if (segments.empty()) continue;
    // One file is enough to show that this is the right store. The commit's fence proves that none
    // of the others was removed.
    const Segment& segment = *segments.front().segment;
    if (segment.store().Size(segment.info().file) == segment.info().file_bytes) return;
    Fail(ErrorCode::kInvalid, "the rows for table ", Quoted(staged.name), " are not in ",
         segment.store().Describe(""),
         ": they were staged in another database, or more than a grace_period ago");
  }
}

bool HasStagedRows(const Snapshot& snapshot, const Table& staged) {
  const std::shared_ptr<const Table> table = snapshot.TableById(staged.id);
  return table != nullptr && !EditThatAdds(staged).Fits(*table);
}

Operation StagedOperation(const Table& staged) {
  return LoadOperation(staged, EditThatAdds(staged), staged.event_times);
}

}  // namespace quern::internal
