#include "segment/segment.h"

#include <algorithm>

#include "base/error.h"
#include "base/mutex.h"
#include "segment/encoding/version1.h"
#include "segment/key_segment.h"
#include "segment/segment_column.h"

namespace quern::internal {
namespace {

Extent FooterExtent(const SegmentInfo& info) {
  return {info.file_bytes - info.footer_bytes, info.footer_bytes, info.footer_checksum};
}

}  // namespace

// The footer, and the columns that queries have asked for. Thread-safe.
class Segment::Contents {
 public:
  Contents(const SegmentInfo& info, Store& store, BlockCache& cache)
      : file_(info, store, cache), footer_(file_.Read(FooterExtent(info))) {
    ByteReader in(footer_, file_.description());
    version_ = ReadSegmentHeader(in, file_.description());
    std::vector<ColumnFooter> old_columns;
    if (version_ == 1) {
      old_columns = ReadVersion1Footer(in, info);
      std::ranges::sort(old_columns, {}, &ColumnFooter::id);
      for (const ColumnFooter& column : old_columns) descriptions_.push_back({column.id});
    } else {
      descriptions_ = ListColumns(in);
      std::ranges::sort(descriptions_, {}, &ColumnDescription::id);
    }
    columns_ = std::vector<std::atomic<const SegmentColumn*>>(descriptions_.size());
    for (size_t i = 0; i < old_columns.size(); ++i) Keep(i, std::move(old_columns[i]));
  }

  uint32_t version() const { return version_; }

  std::vector<ColumnId> ColumnIds() const {
    std::vector<ColumnId> ids(PositionOf(kFirstPathColumn));
    for (size_t i = 0; i < ids.size(); ++i) ids[i] = descriptions_[i].id;
    return ids;
  }

  const SegmentColumn* Find(ColumnId id) {
    const size_t i = PositionOf(id);
    return i < descriptions_.size() && descriptions_[i].id == id ? ColumnAt(i) : nullptr;
  }

  std::span<const SegmentColumn* const> PathColumns() {
    const MutexLock lock(paths_mutex_);
    for (size_t i = PositionOf(kFirstPathColumn) + paths_.size(); i < descriptions_.size(); ++i) {
      paths_.push_back(ColumnAt(i));
    }
    return paths_;
  }

  void Verify() {
    const auto open_file = file_.KeepOpen();
    const std::string header = SegmentHeader(version_);
    file_.Read({.size = header.size(), .checksum = Checksum(header)});
    for (size_t i = 0; i < descriptions_.size(); ++i) ColumnAt(i)->Verify();
  }

 private:
  size_t PositionOf(ColumnId id) const {
    return std::ranges::lower_bound(descriptions_, id, {}, &ColumnDescription::id) -
           descriptions_.begin();
  }

  const SegmentColumn* ColumnAt(size_t i) {
    if (const SegmentColumn* column = columns_[i].load(std::memory_order_acquire)) return column;
    const MutexLock lock(mutex_);
    if (columns_[i] == nullptr) {
      Keep(i, ReadColumnFooter(descriptions_[i], file_.info(), file_.description()));
    }
    return columns_[i];
  }

  void Keep(size_t i, ColumnFooter footer) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    columns_[i] =
        kept_.emplace_back(std::make_unique<SegmentColumn>(file_, std::move(footer))).get();
  }

  const SegmentFile file_;
  const std::string footer_;
  uint32_t version_;
  std::vector<ColumnDescription> descriptions_;             // By id.
  std::vector<std::atomic<const SegmentColumn*>> columns_;  // Null until they are parsed.
  Mutex mutex_;
  std::vector<std::unique_ptr<SegmentColumn>> kept_ ABSL_GUARDED_BY(mutex_);
  Mutex paths_mutex_;
  std::vector<const SegmentColumn*> paths_ ABSL_GUARDED_BY(paths_mutex_);
};

Segment::Segment(SegmentInfo info, Store& store, BlockCache& cache)
    : info_(std::move(info)), store_(store), cache_(cache) {}

Segment::~Segment() = default;

Segment::Contents& Segment::Open() const {
  QUERN_CHECK(info_.key_range == 0);
  if (!open_.load(std::memory_order_acquire)) {
    const MutexLock lock(opening_);
    if (!open_) contents_ = std::make_unique<Contents>(info_, store_, cache_);
    open_ = true;
  }
  return *contents_;
}

const KeySegment& Segment::keys() const {
  QUERN_CHECK(info_.key_range != 0);
  if (!open_.load(std::memory_order_acquire)) {
    const MutexLock lock(opening_);
    if (!open_) keys_ = std::make_shared<const KeySegment>(info_, store_, cache_);
    open_ = true;
  }
  return *keys_;
}

bool Segment::is_outdated() const {
  return info_.key_range == 0 && Open().version() < kSegmentVersion;
}

std::vector<ColumnId> Segment::ColumnIds() const { return Open().ColumnIds(); }

const SegmentColumn* Segment::FindColumn(ColumnId id) const { return Open().Find(id); }

std::span<const SegmentColumn* const> Segment::PathColumns() const { return Open().PathColumns(); }

WantedPiece Segment::WantFooter() const {
  const Extent footer = FooterExtent(info_);
  return {{info_.file, footer.offset, footer.size, footer.checksum}, open_};
}

void Segment::Verify() const {
  if (info_.key_range != 0) return KeySegment(info_, store_, cache_).Verify();
  Contents(info_, store_, cache_).Verify();
}

}  // namespace quern::internal
