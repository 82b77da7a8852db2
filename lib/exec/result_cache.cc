#include "exec/result_cache.h"

#include "base/bytes.h"

namespace quern::internal {
namespace {

std::string ResultKey(const LiveSegment& live, std::string_view question) {
  ByteWriter key;
  key.Fixed(reinterpret_cast<uintptr_t>(live.segment.get()));
  key.Fixed(reinterpret_cast<uintptr_t>(live.deleted.get()));
  key.Raw(question);
  return std::move(key.bytes());
}

}  // namespace

ResultCache::Bytes ResultCache::Find(const LiveSegment& live, std::string_view question) {
  const std::string key = ResultKey(live, question);
  const MutexLock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  const auto entry = found->second;
  if (entry->segment.expired() || (live.deleted != nullptr && entry->deleted.expired())) {
    Drop(entry);
    return nullptr;
  }
  entries_.splice(entries_.begin(), entries_, entry);
  return entry->result;
}

void ResultCache::Add(const LiveSegment& live, std::string_view question, std::string result) {
  Entry entry = {ResultKey(live, question), std::make_shared<const std::string>(std::move(result)),
                 live.segment, live.deleted};
  const MutexLock lock(mutex_);
  if (const auto found = by_key_.find(entry.key); found != by_key_.end()) Drop(found->second);
  while (memory_.bytes() + entry.size() > capacity_ ||
         !memory_.TryResize(memory_.bytes() + entry.size())) {
    if (entries_.empty()) return;
    Drop(std::prev(entries_.end()));
  }
  entries_.push_front(std::move(entry));
  by_key_.emplace(entries_.front().key, entries_.begin());
}

size_t ResultCache::bytes() const {
  const MutexLock lock(mutex_);
  return memory_.bytes();
}

void ResultCache::Drop(std::list<Entry>::iterator entry) {
  memory_.TryResize(memory_.bytes() - entry->size());
  by_key_.erase(entry->key);
  entries_.erase(entry);
}

}  // namespace quern::internal
