#include "store/cache_folder.h"

#include <algorithm>
#include <cstdio>
#include <unordered_map>

#include "base/bytes.h"
#include "base/error.h"
#include "base/os.h"
#include "store/disk_store.h"

namespace quern::internal {
namespace {

constexpr std::string_view kOrderFile = "order";
constexpr std::string_view kDatabaseFile = "database";  // Whose pieces the folder holds.

// The record for each piece in the file that SaveOrder writes. The order is only a hint, so damage
// to it does no harm.
struct OrderRecord {
  PieceCache::Key key;
  uint64_t uses = 0;
};

std::string PieceFileName(PieceCache::Key key) {
  return Concat(key.place, '-', key.checksum, ".piece");
}

std::optional<PieceCache::Key> ParsePieceFileName(const std::string& name) {
  PieceCache::Key key;
  const char* const end = name.data() + name.size();
  const char* const hyphen = std::from_chars(name.data(), end, key.place).ptr;
  if (hyphen != end) std::from_chars(hyphen + 1, end, key.checksum);
  return name == PieceFileName(key) ? std::optional(key) : std::nullopt;
}

}  // namespace

CacheFolder::CacheFolder(const std::string& parent, std::string_view database)
    : parent_(parent), database_(Checksum(database)) {
  for (size_t number = 0; lock_ == nullptr; ++number) {
    const std::unique_ptr<Store> folder =
        OpenDiskStore(Concat(parent, '/', number), {.sync = false});
    folder_ = folder->Describe("");
    try {
      lock_ = folder->LockForWriting();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kConflict) throw;
    }
  }
  if (const os::BufferedFile file = os::OpenBuffered(folder_ / kDatabaseFile, 'w')) {
    std::fwrite(&database_, sizeof(database_), 1, file.get());
  }
}

std::filesystem::path CacheFolder::PathOf(PieceCache::Key key) const {
  return folder_ / PieceFileName(key);
}

std::vector<PieceCache::Entry> CacheFolder::Recover() const {
  std::unordered_map<PieceCache::Key, std::pair<size_t, bool>, PieceCache::KeyHash> saved;
  if (const os::BufferedFile file = os::OpenBuffered(folder_ / kOrderFile, 'r')) {
    for (OrderRecord record; std::fread(&record, sizeof(record), 1, file.get()) == 1;) {
      saved.try_emplace(record.key, saved.size(), record.uses > 1);
    }
  }
  using Rank = std::pair<size_t, std::filesystem::file_time_type>;
  std::vector<std::pair<Rank, PieceCache::Entry>> found;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(folder_, error)) {
    const std::optional<PieceCache::Key> key = ParsePieceFileName(file.path().filename());
    const uint64_t size = file.file_size(error);
    if (!key || error) continue;
    const auto known = saved.find(*key);
    if (known == saved.end()) {
      found.push_back({{saved.size(), file.last_write_time(error)}, {*key, size, 1}});
    } else {
      const auto [position, is_protected] = known->second;
      found.push_back({{position, {}}, {*key, size, static_cast<uint8_t>(is_protected ? 2 : 1)}});
    }
  }
  std::ranges::sort(found, {}, [](const auto& each) { return each.first; });
  std::vector<PieceCache::Entry> entries;
  entries.reserve(found.size());
  for (auto& [rank, entry] : found) entries.push_back(std::move(entry));
  return entries;
}

void CacheFolder::SaveOrder(const std::list<PieceCache::Entry>& entries) const noexcept {
  const os::BufferedFile file = os::OpenBuffered(folder_ / kOrderFile, 'w');
  for (const PieceCache::Entry& entry : entries) {
    const OrderRecord record = {entry.key, entry.uses};
    if (file == nullptr || std::fwrite(&record, sizeof(record), 1, file.get()) != 1) return;
  }
}

bool CacheFolder::Read(PieceCache::Key key, size_t size, char* out) const {
  const os::BufferedFile file = os::OpenBuffered(PathOf(key), 'r');
  return file != nullptr && std::fread(out, 1, size, file.get()) == size;
}

bool CacheFolder::Write(PieceCache::Key key, std::string_view bytes) const {
  const os::BufferedFile file = os::OpenBuffered(PathOf(key), 'w');
  if (file != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
      std::fflush(file.get()) == 0) {
    return true;
  }
  Remove(key);
  return false;
}

bool CacheFolder::Remove(PieceCache::Key key) const {
  return std::remove(PathOf(key).c_str()) == 0;
}

void CacheFolder::KeepOnly(absl::FunctionRef<bool(PieceCache::Key)> is_wanted) const {
  std::error_code error;
  for (size_t number = 0; std::filesystem::exists(parent_ / Concat(number), error); ++number) {
    const std::filesystem::path folder = parent_ / Concat(number);
    // A folder that does not say whose it is may be this database's.
    uint64_t owner = 0;
    const os::BufferedFile mark = os::OpenBuffered(folder / kDatabaseFile, 'r');
    if (mark && std::fread(&owner, sizeof(owner), 1, mark.get()) == 1 && owner != database_)
      continue;
    for (const auto& file : std::filesystem::directory_iterator(folder, error)) {
      const std::optional<PieceCache::Key> key = ParsePieceFileName(file.path().filename());
      if (key && !is_wanted(*key)) std::filesystem::remove(file.path(), error);
      if (error)
        Fail(ErrorCode::kIo, "cannot remove ", file.path().string(), ": ", error.message());
    }
  }
}

}  // namespace quern::internal
