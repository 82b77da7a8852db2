#include "column/list.h"

#include "base/error.h"

namespace quern::internal {
namespace {

constexpr char kValueTag = 1;
constexpr char kNullTag = 2;
constexpr char kAfterZeroByte = '\xFF';
constexpr std::string_view kEndOfBytes("\0\1", 2);
constexpr uint64_t kListSignBit = uint64_t{1} << 63;

void AppendBigEndian(uint64_t word, std::string& out) {
  word = __builtin_bswap64(word);
  out.append(reinterpret_cast<const char*>(&word), sizeof(word));
}

uint64_t LoadBigEndian(const char* from) {
  return __builtin_bswap64(LoadUnaligned<uint64_t>(from));
}

}  // namespace

void ListWriter::Add(int64_t value) {
  bytes_ += kValueTag;
  AppendBigEndian(static_cast<uint64_t>(value) ^ kListSignBit, bytes_);
}

void ListWriter::Add(Int128 value) {
  Add(static_cast<int64_t>(value >> 64));
  AppendBigEndian(static_cast<uint64_t>(value), bytes_);
}

void ListWriter::Add(double value) { Add(OrderedBits(value + 0.0)); }

void ListWriter::Add(std::string_view value) {
  bytes_ += kValueTag;
  for (size_t zero = value.find('\0'); zero != std::string_view::npos; zero = value.find('\0')) {
    bytes_ += value.substr(0, zero + 1);
    bytes_ += kAfterZeroByte;
    value.remove_prefix(zero + 1);
  }
  bytes_ += value;
  bytes_ += kEndOfBytes;
}

void ListWriter::AddNull() { bytes_ += kNullTag; }

void ListWriter::AddDatum(const Datum& value) {
  if (value.is_null()) return AddNull();
  WithPhysical(value.type(), [&]<typename T>(T) { Add(value.as<T>()); });
}

void ListWriter::AddRow(const Vector& from, size_t row) {
  if (from.IsNull(row)) return AddNull();
  WithPhysical(from.type(), [&]<typename T>(T) { Add(from.At<T>(row)); });
}

bool ListReader::Next() {
  if (rest_.empty()) return false;
  size_t size = std::string_view::npos;
  if (rest_[0] == kNullTag) {
    size = 1;
  } else if (rest_[0] == kValueTag && physical_ != Physical::kBytes) {
    size = physical_ == Physical::kWide ? 1 + sizeof(Int128) : 1 + sizeof(int64_t);
  } else if (rest_[0] == kValueTag) {
    size = std::min(rest_.find(kEndOfBytes), rest_.size()) + kEndOfBytes.size();
  }
  if (size > rest_.size()) Fail(ErrorCode::kCorrupt, "a list's bytes are damaged");
  encoded_ = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return true;
}

void ListReader::AddTo(VectorBuilder& out) {
  if (is_null()) return out.AddNull();
  WithPhysical(out.type(), [&]<typename T>(T) { out.Add(Get<T>()); });
}

void ListReader::Decode(int64_t& value) const {
  value = static_cast<int64_t>(LoadBigEndian(&encoded_[1]) ^ kListSignBit);
}

void ListReader::Decode(Int128& value) const {
  int64_t high = 0;
  Decode(high);
  value = Int128{high} << 64 | LoadBigEndian(&encoded_[1 + sizeof(high)]);
}

void ListReader::Decode(double& value) const {
  int64_t bits = 0;
  Decode(bits);
  value = FromOrderedBits(bits);
}

void ListReader::Decode(std::string_view& value) {
  value = encoded_.substr(1, encoded_.size() - 1 - kEndOfBytes.size());
  if (value.find('\0') == std::string_view::npos) return;
  unescaped_.clear();
  for (size_t i = 0; i < value.size(); i += value[i] == '\0' ? 2 : 1) unescaped_ += value[i];
  value = unescaped_;
}

size_t ListSize(std::string_view list, Type element) {
  size_t size = 0;
  for (ListReader reader(list, element); reader.Next();) ++size;
  return size;
}

size_t AppendElements(std::string_view list, VectorBuilder& out) {
  const size_t before = out.size();
  for (ListReader reader(list, out.type()); reader.Next();) reader.AddTo(out);
  return out.size() - before;
}

}  // namespace quern::internal
