#include "format/parquet/thrift.h"

#include "base/stack.h"

namespace quern::internal::parquet {
namespace {

// A header byte has a type in its low half. The high half has a list's size, or the step from the
// last field's id, unless that is too large and follows as a varint.
constexpr int kLargestNibble = 15;
constexpr int kDeepestThriftValue = 64;

}  // namespace

ThriftType ThriftReader::Take(ThriftType first, ThriftType last) {
  Expect(current_ >= first && current_ <= last, "a field has the wrong type");
  return std::exchange(current_, ThriftType::kStop);
}

void ThriftReader::Visit(ThriftType type, absl::FunctionRef<void()> read) {
  Expect(type != ThriftType::kStop && type <= ThriftType::kUuid, "a field has an unknown type");
  Expect(++depth_ <= kDeepestThriftValue, "its fields nest too deeply");
  current_ = type;
  read();
  if (current_ != ThriftType::kStop) Skip();
  --depth_;
}

void ThriftReader::VisitElement(int type, absl::FunctionRef<void()> read) {
  auto element = static_cast<ThriftType>(type);
  // A field has its boolean in the header, but an element takes a byte.
  if (element == ThriftType::kTrue || element == ThriftType::kFalse) {
    element = in_.Fixed<uint8_t>() == 1 ? ThriftType::kTrue : ThriftType::kFalse;
  }
  Visit(element, read);
}

void ThriftReader::Skip() {
  CheckStack();
  switch (current_) {
    case ThriftType::kByte:
    case ThriftType::kInt16:
    case ThriftType::kInt32:
    case ThriftType::kInt64:
      Int64();
      break;
    case ThriftType::kDouble:
      in_.Raw(8);
      break;
    case ThriftType::kUuid:
      in_.Raw(16);
      break;
    case ThriftType::kBinary:
      Binary();
      break;
    case ThriftType::kList:
    case ThriftType::kSet:
      List([] {});
      break;
    case ThriftType::kMap: {
      const size_t entries = in_.Count();
      const int types = entries == 0 ? 0 : in_.Fixed<uint8_t>();
      for (size_t i = 0; i < entries; ++i) {
        VisitElement(types >> 4, [] {});
        VisitElement(types & kLargestNibble, [] {});
      }
      break;
    }
    case ThriftType::kStruct:
      Struct([](int) {});
      break;
    default:
      break;
  }
  current_ = ThriftType::kStop;
}

void ThriftReader::Struct(absl::FunctionRef<void(int id)> read) {
  Take(ThriftType::kStruct, ThriftType::kStruct);
  int16_t id = 0;
  while (const int header = in_.Fixed<uint8_t>()) {
    id = static_cast<int16_t>(header > kLargestNibble ? id + (header >> 4) : in_.Signed());
    Visit(static_cast<ThriftType>(header & kLargestNibble), [&] { read(id); });
  }
}

void ThriftReader::List(absl::FunctionRef<void()> read) {
  Take(ThriftType::kList, ThriftType::kSet);
  const int header = in_.Fixed<uint8_t>();
  const size_t count = header >> 4 == kLargestNibble ? in_.Count() : header >> 4;
  for (size_t i = 0; i < count; ++i) VisitElement(header & kLargestNibble, read);
}

int ThriftReader::UnionTag() {
  int tag = 0;
  Struct([&](int id) { tag = id; });
  return tag;
}

bool ThriftReader::Bool() {
  return Take(ThriftType::kTrue, ThriftType::kFalse) == ThriftType::kTrue;
}

int64_t ThriftReader::Int64() {
  const bool is_byte = Take(ThriftType::kByte, ThriftType::kInt64) == ThriftType::kByte;
  return is_byte ? in_.Fixed<int8_t>() : in_.Signed();
}

int32_t ThriftReader::Int32() {
  const int64_t value = Int64();
  Expect(value == static_cast<int32_t>(value), "a number is out of range");
  return static_cast<int32_t>(value);
}

uint64_t ThriftReader::Size() {
  const int64_t value = current_ == ThriftType::kInt64 ? Int64() : Int32();
  Expect(value >= 0, "a size is negative");
  return value;
}

std::string_view ThriftReader::Binary() {
  Take(ThriftType::kBinary, ThriftType::kBinary);
  return in_.Text();
}

void ThriftWriter::Header(int id, ThriftType type) {
  if (id == kBare) return;
  const int step = id - std::exchange(last_id_, id);
  out_.Fixed<uint8_t>((step <= kLargestNibble ? step << 4 : 0) | static_cast<int>(type));
  if (step > kLargestNibble) out_.Signed(id);
}

void ThriftWriter::Struct(int id, absl::FunctionRef<void()> write_fields) {
  Header(id, ThriftType::kStruct);
  const int outer_id = std::exchange(last_id_, 0);
  write_fields();
  out_.Fixed(ThriftType::kStop);
  last_id_ = outer_id;
}

void ThriftWriter::EmptyStruct(int id) {
  Struct(id, [] {});
}

void ThriftWriter::List(int id, ThriftType element, size_t count,
                        absl::FunctionRef<void(size_t)> write) {
  Header(id, ThriftType::kList);
  out_.Fixed<uint8_t>(std::min<size_t>(count, kLargestNibble) << 4 | static_cast<int>(element));
  if (count >= kLargestNibble) out_.Varint(count);
  for (size_t i = 0; i < count; ++i) write(i);
}

void ThriftWriter::Byte(int id, int8_t value) {
  Header(id, ThriftType::kByte);
  out_.Fixed(value);
}

void ThriftWriter::Int64(int id, int64_t value) {
  Header(id, ThriftType::kInt64);
  out_.Signed(value);
}

void ThriftWriter::Binary(int id, std::string_view value) {
  Header(id, ThriftType::kBinary);
  out_.Text(value);
}

}  // namespace quern::internal::parquet
