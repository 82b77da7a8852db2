#include "store/object_store.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"

namespace quern::internal {
namespace {

uint64_t CacheCapacity(const ObjectStoreOptions& options) {
  if (options.cache_size > 0) return options.cache_size;
  return options.cache_folder.empty() ? 256'000'000 : 10'000'000'000;
}

// Whether one request should fetch both pieces. A request takes as long as many kilobytes do, but
// very long requests would leave other connections idle.
bool IsWorthJoining(const Piece& first, uint64_t end, const Piece& next) {
  constexpr uint64_t kWidestGap = uint64_t{64} << 10;
  constexpr uint64_t kLongestRange = uint64_t{4} << 20;
  return next.file == first.file && next.offset <= end + kWidestGap &&
         next.offset + next.size - first.offset <= kLongestRange;
}

}  // namespace

ObjectStore::ObjectStore(std::string_view path, const ObjectStoreOptions& options)
    : ObjectStore(S3Path::Parse(path), options) {}

ObjectStore::ObjectStore(const S3Path& path, const ObjectStoreOptions& options)
    : prefix_(path.key.empty() || path.key.ends_with('/') ? path.key : path.key + '/'),
      client_(path.bucket, options.s3),
      cache_(options.cache_folder, CacheCapacity(options), client_.Describe(prefix_)) {}

std::string ObjectStore::Describe(const std::string& name) const {
  std::string path = client_.Describe(prefix_ + name);
  if (name.empty()) path.pop_back();
  return path;
}

std::vector<std::string> ObjectStore::KeysOf(std::span<const std::string> names) const {
  std::vector<std::string> keys;
  keys.reserve(names.size());
  for (const std::string& name : names) keys.push_back(prefix_ + name);
  return keys;
}

void ObjectStore::Read(const std::string& name, uint64_t offset, size_t size, char* out) {
  const std::optional<uint64_t> got = client_.Read({prefix_ + name, offset, size}, out);
  if (!got) {
    Fail(ErrorCode::kCorrupt, Describe(name),
         " is missing; if this statement or its transaction is older than grace_period, run it "
         "again");
  }
  if (*got < size) Fail(ErrorCode::kCorrupt, Describe(name), " is damaged: it ends early");
}

std::vector<std::optional<std::string>> ObjectStore::ReadAll(std::span<const std::string> names) {
  return client_.Get(KeysOf(names));
}

std::optional<uint64_t> ObjectStore::Size(const std::string& name) {
  const std::optional<S3Object> object = client_.Head(prefix_ + name);
  return object ? std::optional(object->size) : std::nullopt;
}

std::vector<S3Object> ObjectStore::ListFolder(std::string_view folder) {
  std::vector<S3Object> objects = client_.List(Concat(prefix_, folder), S3Client::Depth::kTop);
  for (S3Object& object : objects) object.key.erase(0, prefix_.size());
  return objects;
}

std::vector<std::string> ObjectStore::List() {
  std::vector<std::string> names;
  for (S3Object& object : ListFolder("")) names.push_back(std::move(object.key));
  return names;
}

void ObjectStore::Write(const std::string& name, std::string_view bytes) {
  client_.Put(prefix_ + name, bytes);
}

bool ObjectStore::PutIfAbsent(const std::string& name, std::string_view bytes) {
  bool may_be_written = false;
  return PutIfAbsent(name, bytes, may_be_written);
}

bool ObjectStore::PutIfAbsent(const std::string& name, std::string_view bytes,
                              bool& may_be_written) {
  return client_.PutIfAbsent(prefix_ + name, bytes, may_be_written);
}

std::unique_ptr<AppendFile> ObjectStore::OpenToAppend(const std::string& name,
                                                      uint64_t /*length*/) {
  Fail(ErrorCode::kUnsupported, Describe(name), " is an object, which cannot grow");
}

void ObjectStore::RemoveAll(std::span<const std::string> names) { client_.Delete(KeysOf(names)); }

void ObjectStore::ReadPiece(const Piece& piece, char* out) {
  if (cache_.Read(piece, out)) return;
  Read(std::string(piece.file), piece.offset, piece.size, out);
  cache_.Add(piece, {out, piece.size});
}

void ObjectStore::Prefetch(std::span<const WantedPiece> pieces) {
  std::vector<Piece> missing;
  uint64_t bytes = 0;
  for (const auto& [piece, is_decoded] : pieces) {
    if (piece.size == 0 || cache_.Use(piece) || is_decoded) continue;
    bytes += piece.size;
    if (bytes <= cache_.room_ahead()) missing.push_back(piece);
  }
  if (!missing.empty()) Fetch(std::move(missing));
}

void ObjectStore::Fetch(std::vector<Piece> pieces) {
  constexpr uint64_t kBytesAtOnce = uint64_t{64} << 20;
  std::ranges::sort(pieces, {}, [](const Piece& each) { return std::tie(each.file, each.offset); });
  for (std::span<const Piece> left = pieces; !left.empty();) {
    std::vector<S3Client::Range> ranges;
    std::vector<std::span<const Piece>> contents;
    for (uint64_t bytes = 0; !left.empty() && bytes < kBytesAtOnce; bytes += ranges.back().size) {
      const Piece& first = left[0];
      uint64_t end = first.offset + first.size;
      size_t count = 1;
      for (; count < left.size() && IsWorthJoining(first, end, left[count]); ++count) {
        end = left[count].offset + left[count].size;
      }
      ranges.push_back({Concat(prefix_, first.file), first.offset, end - first.offset});
      contents.push_back(left.first(count));
      left = left.subspan(count);
    }
    const std::vector<std::optional<std::string>> bodies = client_.Get(ranges);
    for (size_t i = 0; i < ranges.size(); ++i) {
      // A missing or short object is skipped here; the read that follows will report it.
      if (!bodies[i] || bodies[i]->size() != ranges[i].size) continue;
      const std::string_view body = *bodies[i];
      for (const Piece& piece : contents[i]) {
        cache_.Add(piece, body.substr(piece.offset - ranges[i].offset, piece.size));
      }
    }
  }
}

}  // namespace quern::internal
