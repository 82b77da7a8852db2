#include "store/piece_cache.h"

#include <algorithm>
#include <map>

#include "base/bytes.h"
#include "base/integer.h"
#include "store/cache_folder.h"

namespace quern::internal {
namespace {

constexpr uint8_t kUsesToProtect = 2;

PieceCache::Key KeyOf(const Piece& piece) {
  return {Checksum(piece.file) + piece.offset, piece.checksum};
}

// A file takes whole blocks of the disk.
uint64_t FootprintOf(const PieceCache::Entry& entry) {
  const uint64_t unit = entry.bytes == nullptr ? 4096 : 256;
  return CeilDiv(entry.size, unit) * unit;
}

}  // namespace

PieceCache::PieceCache(const std::string& folder, uint64_t capacity, std::string_view database)
    : capacity_(capacity),
      folder_(folder.empty() ? nullptr : std::make_unique<CacheFolder>(folder, database)) {
  if (folder_ == nullptr) return;
  for (Entry& entry : folder_->Recover()) Insert(std::move(entry));
  Trim();
}

PieceCache::~PieceCache() {
  on_probation_.splice(on_probation_.end(), protected_);
  if (folder_ != nullptr) folder_->SaveOrder(on_probation_);
}

PieceCache::Entries& PieceCache::ListOf(const Entry& entry) {
  return entry.uses >= kUsesToProtect ? protected_ : on_probation_;
}

bool PieceCache::Use(const Piece& piece) {
  const Key key = KeyOf(piece);
  const MutexLock lock(mutex_);
  const auto found = index_.find(key);
  if (found == index_.end()) return false;
  Entry& entry = *found->second;
  Entries& from = ListOf(entry);
  if (entry.uses < kUsesToProtect && ++entry.uses == kUsesToProtect) {
    protected_bytes_ += FootprintOf(entry);
  }
  ListOf(entry).splice(ListOf(entry).end(), from, found->second);
  Trim();
  return true;
}

bool PieceCache::Holds(const Piece& piece) {
  const Key key = KeyOf(piece);
  const MutexLock lock(mutex_);
  return index_.contains(key);
}

bool PieceCache::Read(const Piece& piece, char* out) {
  const Key key = KeyOf(piece);
  std::shared_ptr<const std::string> bytes;
  {
    const MutexLock lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) return false;
    bytes = found->second->bytes;
  }
  if (bytes != nullptr) return bytes->copy(out, piece.size) == piece.size;
  if (folder_->Read(key, piece.size, out) && Checksum({out, piece.size}) == key.checksum) {
    return true;
  }
  const MutexLock lock(mutex_);
  if (const auto found = index_.find(key); found != index_.end()) Erase(found->second);
  return false;
}

void PieceCache::Add(const Piece& piece, std::string_view bytes) {
  if (bytes.size() > room_ahead() || Checksum(bytes) != piece.checksum) return;
  Entry entry = {.key = KeyOf(piece), .size = bytes.size(), .uses = 1};
  if (folder_ == nullptr) {
    entry.bytes = std::make_shared<const std::string>(bytes);
  } else if (!folder_->Write(entry.key, bytes)) {
    return;
  }
  const MutexLock lock(mutex_);
  Insert(std::move(entry));
  Trim();
}

void PieceCache::KeepOnly(std::span<const Piece> files) {
  // The places of a file's pieces are one range, which starts at the hash of its name.
  std::map<uint64_t, uint64_t> sizes;
  for (const Piece& file : files) sizes[KeyOf(file).place] = file.size;
  const auto is_wanted = [&](Key key) {
    if (sizes.empty()) return false;
    const auto next = sizes.upper_bound(key.place);
    const auto [start, size] = *std::prev(next == sizes.begin() ? sizes.end() : next);
    return key.place - start < size;
  };
  {
    const MutexLock lock(mutex_);
    for (Entries* list : {&on_probation_, &protected_}) {
      for (auto next = list->begin(); next != list->end();) {
        if (const auto entry = next++; !is_wanted(entry->key)) Erase(entry);
      }
    }
  }
  if (folder_ != nullptr) folder_->KeepOnly(is_wanted);
}

void PieceCache::Insert(Entry entry) {
  if (index_.contains(entry.key)) return;
  Entries& list = ListOf(entry);
  const auto added = list.insert(list.end(), std::move(entry));
  index_[added->key] = added;
  bytes_ += FootprintOf(*added);
  if (&list == &protected_) protected_bytes_ += FootprintOf(*added);
}

void PieceCache::Erase(Entries::iterator entry) {
  if (folder_ != nullptr) folder_->Remove(entry->key);
  Entries& list = ListOf(*entry);
  bytes_ -= FootprintOf(*entry);
  if (&list == &protected_) protected_bytes_ -= FootprintOf(*entry);
  index_.erase(entry->key);
  list.erase(entry);
}

void PieceCache::Trim() {
  while (protected_bytes_ > capacity_ / 4 * 3) {
    protected_bytes_ -= FootprintOf(protected_.front());
    protected_.front().uses = 1;
    on_probation_.splice(on_probation_.end(), protected_, protected_.begin());
  }
  while (bytes_ > capacity_) Erase(on_probation_.begin());
}

}  // namespace quern::internal
