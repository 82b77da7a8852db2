#include "catalog/segment_files.h"

#include <array>
#include <charconv>
#include <random>

#include "base/text.h"

namespace quern::internal {
namespace {

// The top bit is set, so that all names are equally long.
uint64_t RandomFileNumber() {
  std::random_device random;
  return (uint64_t{random()} << 32 | random()) >> 2 | uint64_t{1} << 63;
}

std::string SegmentFileName(uint64_t number, std::string_view stamp) {
  std::array<char, 16> digits;
  char* end = std::to_chars(digits.begin(), digits.end(), number, 16).ptr;
  return std::string(digits.data(), end).append(stamp).append(kSegmentSuffix);
}

}  // namespace

int64_t StampOf(std::string_view name) {
  int64_t stamp = 0;
  const size_t hyphen = name.find('-');
  if (hyphen != std::string_view::npos) std::from_chars(&name[hyphen] + 1, name.end(), stamp);
  return stamp;
}

SegmentFiles::SegmentFiles(Store& store, BlockCache& cache)
    : store_(store), cache_(cache), next_number_(RandomFileNumber()) {}

std::string SegmentFiles::NewName() {
  const std::string stamp = stamp_clock_ ? Concat('-', stamp_clock_()) : "";
  const MutexLock lock(mutex_);
  return SegmentFileName(next_number_++, stamp);
}

std::shared_ptr<const Segment> SegmentFiles::Open(SegmentInfo info) {
  const MutexLock lock(mutex_);
  Known& known = known_[info.file];
  std::shared_ptr<const Segment> segment = known.segment.lock();
  if (segment == nullptr) {
    segment = std::make_shared<const Segment>(std::move(info), store_, cache_);
    known = {.segment = segment};
  }
  return segment;
}

LiveSegment SegmentFiles::Write(absl::FunctionRef<SegmentInfo(NewFile&)> fill) {
  const std::string name = NewName();
  try {
    const std::unique_ptr<NewFile> file = store_.Create(name);
    SegmentInfo info = fill(*file);
    file->Close();
    info.file = name;
    return {.segment = Open(std::move(info))};
  } catch (...) {
    Notice(name);
    throw;
  }
}

void SegmentFiles::Sync(std::span<const LiveSegment> segments) {
  if (segments.empty()) return;
  std::vector<std::string> names;
  names.reserve(segments.size());
  for (const LiveSegment& live : segments) names.push_back(live.segment->info().file);
  store_.Sync(names);
}

void SegmentFiles::Notice(const std::string& name) {
  const MutexLock lock(mutex_);
  known_.try_emplace(name);
}

void SegmentFiles::RemoveUnneeded(absl::FunctionRef<std::optional<uint64_t>()> last_commit) {
  std::vector<std::pair<std::string, std::optional<uint64_t>>> unneeded;
  {
    const MutexLock lock(mutex_);
    for (const auto& [name, known] : known_) {
      if (known.segment.expired()) unneeded.emplace_back(name, known.unneeded_since);
    }
  }
  if (unneeded.empty()) return;
  // Read after the list was made, so that it is no earlier than the commits that dropped those
  // files.
  const std::optional<uint64_t> commit = last_commit();
  if (!commit) return;
  for (const auto& [name, since] : unneeded) {
    const bool pinned = store_.IsPinnedBefore(since.value_or(*commit));
    if (!pinned) store_.Remove(name);
    const MutexLock lock(mutex_);
    if (pinned) {
      known_[name].unneeded_since = since.value_or(*commit);
    } else {
      known_.erase(name);
    }
  }
}

std::vector<std::string> SegmentFiles::Names() {
  const MutexLock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, known] : known_) names.push_back(name);
  return names;
}

size_t SegmentFiles::size() {
  const MutexLock lock(mutex_);
  return known_.size();
}

void SegmentFiles::ForgetUnneeded() {
  const MutexLock lock(mutex_);
  std::erase_if(known_, [](const auto& entry) { return entry.second.segment.expired(); });
}

}  // namespace quern::internal
