// Thrift's compact protocol, in which Parquet stores its footer and its page headers.
#pragma once

#include <absl/functional/function_ref.h>

#include "base/bytes.h"

namespace quern::internal::parquet {

enum class ThriftType : uint8_t {
  kStop,
  kTrue,
  kFalse,
  kByte,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kBinary,
  kList,
  kSet,
  kMap,
  kStruct,
  kUuid,
};

// Each call reads the current value, and throws kCorrupt if that has another type. The first value
// is a struct.
class ThriftReader {
 public:
  // `source` names the bytes in errors.
  ThriftReader(std::string_view bytes, std::string_view source) : in_(bytes, source) {}

  // Calls `read` with the id of each field. A value that it does not read is skipped.
  void Struct(absl::FunctionRef<void(int id)> read);
  // Calls `read` for each element, likewise.
  void List(absl::FunctionRef<void()> read);
  // The id of the union's one field, whose value is skipped.
  int UnionTag();

  bool Bool();
  int64_t Int64();
  int32_t Int32();
  // An integer that must not be negative.
  uint64_t Size();
  std::string_view Binary();
  template <typename Enum>
  Enum As() {
    return static_cast<Enum>(Int32());
  }

  void Expect(bool holds, std::string_view otherwise) const { in_.Expect(holds, otherwise); }
  size_t remaining() const { return in_.remaining(); }

 private:
  ThriftType Take(ThriftType first, ThriftType last);
  void Visit(ThriftType type, absl::FunctionRef<void()> read);
  void VisitElement(int type, absl::FunctionRef<void()> read);
  void Skip();

  ByteReader in_;
  ThriftType current_ = ThriftType::kStruct;  // kStop once the value has been read.
  int depth_ = 0;
};

// Each call writes the field with this id. The ids within a struct must rise.
class ThriftWriter {
 public:
  // The id for a value that is not a field: an element of a list, or the outermost struct.
  static constexpr int kBare = 0;

  explicit ThriftWriter(ByteWriter& out) : out_(out) {}

  void Struct(int id, absl::FunctionRef<void()> write_fields);
  void EmptyStruct(int id);
  void List(int id, ThriftType element, size_t count, absl::FunctionRef<void(size_t)> write);

  void Bool(int id, bool value) { Header(id, value ? ThriftType::kTrue : ThriftType::kFalse); }
  void Byte(int id, int8_t value);
  void Int64(int id, int64_t value);
  template <typename IntegerOrEnum>
  void Int32(int id, IntegerOrEnum value) {
    Header(id, ThriftType::kInt32);
    out_.Signed(static_cast<int32_t>(value));
  }
  void Binary(int id, std::string_view value);

 private:
  void Header(int id, ThriftType type);

  ByteWriter& out_;
  int last_id_ = 0;
};

}  // namespace quern::internal::parquet
