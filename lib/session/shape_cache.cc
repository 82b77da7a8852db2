#include "session/shape_cache.h"

#include "quern/error.hpp"
#include "sql/parser.h"

namespace quern::internal {

ParsedStatement* ShapeCache::Find(std::string shape) {
  constexpr size_t kMostShapes = 128;
  constexpr size_t kMostTextBytes = 64 << 10;
  if (const auto found = recent_.find(shape); found != recent_.end()) return found->second.get();

  std::unique_ptr<ParsedStatement> parsed;
  if (auto older = older_.extract(shape)) {
    parsed = std::move(older.mapped());
  } else {
    try {
      parsed = std::make_unique<ParsedStatement>(std::move(sql::Parse(shape).front()));
    } catch (const Error&) {
      return nullptr;
    }
  }
  if (recent_.size() == kMostShapes || recent_bytes_ > kMostTextBytes) {
    older_ = std::exchange(recent_, {});
    recent_bytes_ = 0;
  }
  recent_bytes_ += shape.size();
  return recent_.emplace(std::move(shape), std::move(parsed)).first->second.get();
}

std::unique_ptr<ShapeCache> ShapeCachePool::Take() {
  const MutexLock lock(mutex_);
  return idle_count_ > 0 ? std::move(idle_[--idle_count_]) : std::make_unique<ShapeCache>();
}

void ShapeCachePool::Return(std::unique_ptr<ShapeCache> cache) noexcept {
  const MutexLock lock(mutex_);
  if (idle_count_ < kMostIdle) idle_[idle_count_++] = std::move(cache);
}

}  // namespace quern::internal
