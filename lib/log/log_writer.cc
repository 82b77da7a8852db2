#include "log/log_writer.h"

#include <algorithm>

#include "log/generation.h"

namespace quern::internal {

LogWriter::LogWriter(SegmentFiles& files, const Follower::Position& from, const Snapshot& durable,
                     bool syncs)
    : store_(files.store()),
      syncs_(syncs),
      generation_(from.generation),
      oldest_generation_(std::max<uint64_t>(from.generation, 1)),
      manifest_bytes_(from.manifest_bytes),
      log_bytes_(from.log_bytes) {
  if (generation_ == 0) {
    StartGeneration(durable);
    return;
  }
  // The last writer may have ended between making the manifest appear and making that durable.
  std::vector<std::string> needed = {LogName(generation_)};
  if (syncs && from.mark == kNothingSynced) {
    needed.push_back(ManifestName(generation_));
    for (const Segment* segment : durable.AllSegments()) {
      // One that is missing is for its readers to report.
      if (store_.Size(segment->info().file)) needed.push_back(segment->info().file);
    }
  }
  store_.Sync(needed);
  // An older Quern would take this version's changes in its own log for damage.
  if (from.format_version == kFormatVersion) {
    log_ = store_.OpenToAppend(LogName(generation_), from.log_bytes);
  }
  if (log_ != nullptr) WriteMark(*log_, generation_, syncs ? from.log_bytes : kNothingSynced);
  for (const std::string& name : store_.List()) {
    if (name.ends_with(kSegmentSuffix)) files.Notice(name);
    if (name.ends_with(kTemporarySuffix) &&
        ManifestGeneration(name.substr(0, name.size() - kTemporarySuffix.size()))) {
      store_.Remove(name);
    }
    oldest_generation_ = std::min({oldest_generation_, LogGeneration(name).value_or(generation_),
                                   ManifestGeneration(name).value_or(generation_)});
  }
}

void LogWriter::Append(std::string& frame) {
  FinishFrame(frame, generation_, log_bytes_);
  if (syncs_) WriteMark(*log_, generation_, log_bytes_);
  try {
    log_->Append(frame);
  } catch (...) {
    in_doubt_ = std::move(log_);
    in_doubt_->Revert();
    log_ = std::move(in_doubt_);
    throw;
  }
  log_bytes_ += frame.size();
}

void LogWriter::StartGeneration(const Snapshot& durable) {
  // An attempt that failed may have got as far as its manifest.
  if (!is_sound() && store_.Size(ManifestName(generation_ + 1))) ++generation_;
  std::unique_ptr<AppendFile> next = CreateLog(store_, generation_ + 1, syncs_);
  std::unique_ptr<AppendFile> last = std::move(log_);
  try {
    manifest_bytes_ = PublishManifest(store_, generation_ + 1, durable);
  } catch (...) {
    // A disk that is too full for a manifest may still take the commit that frees some space.
    if (!store_.Size(ManifestName(generation_ + 1))) log_ = std::move(last);
    throw;
  }
  log_ = std::move(next);
  in_doubt_ = nullptr;
  log_bytes_ = kLogHeaderBytes;
  ++generation_;
}

void LogWriter::RemoveGenerationsBefore(uint64_t generation) {
  const MutexLock lock(removing_);
  for (; oldest_generation_ < generation; ++oldest_generation_) {
    store_.Remove(ManifestName(oldest_generation_));
    store_.Remove(LogName(oldest_generation_));
  }
}

}  // namespace quern::internal
