#include "format/parquet/arrow_schema.h"

#include <absl/functional/function_ref.h>
#include <absl/strings/escaping.h>

#include "base/stack.h"
#include "format/parquet/errors.h"

namespace quern::internal::parquet {
namespace {

constexpr std::string_view kArrowSchemaPart = "the footer's Arrow schema";

// A FlatBuffers table is known by its position. It starts with the distance back to a list of the
// offsets of its fields. A field that is a table, string or vector holds the distance on to it.
class FlatBuffer {
 public:
  explicit FlatBuffer(std::string_view bytes) : bytes_(bytes), visits_left_(bytes.size()) {}

  size_t Root() const { return Follow(0); }

  template <typename T>
  T Number(size_t table, int field, T absent) const {
    const size_t at = FieldAt(table, field);
    return at == 0 ? absent : Load<T>(at);
  }

  // 0 if the field is absent.
  size_t Object(size_t table, int field) const {
    const size_t at = FieldAt(table, field);
    return at == 0 ? 0 : Follow(at);
  }

  std::string_view String(size_t table, int field) const {
    const size_t at = Object(table, field);
    return at == 0 ? std::string_view() : Bytes(at + 4, Load<uint32_t>(at));
  }

  // Calls `visit` with each table of a vector, and returns their number.
  size_t ForEachTable(size_t table, int field, absl::FunctionRef<void(size_t)> visit) {
    const size_t at = Object(table, field);
    const size_t count = at == 0 ? 0 : Load<uint32_t>(at);
    for (size_t i = 1; i <= count; ++i) {
      Spend(1);
      visit(Follow(at + 4 * i));
    }
    return count;
  }

  // Several fields may refer to one object, so a short message could describe an endless tree.
  void Spend(size_t visits) {
    ExpectIn(kArrowSchemaPart, visits <= visits_left_, "it repeats itself");
    visits_left_ -= visits;
  }

 private:
  std::string_view Bytes(size_t at, size_t size) const {
    ExpectIn(kArrowSchemaPart, at <= bytes_.size() && size <= bytes_.size() - at, "it ends early");
    return bytes_.substr(at, size);
  }
  template <typename T>
  T Load(size_t at) const {
    return LoadUnaligned<T>(Bytes(at, sizeof(T)).data());
  }
  size_t Follow(size_t at) const { return at + Load<uint32_t>(at); }

  size_t FieldAt(size_t table, int field) const {
    if (table == 0) return 0;
    const size_t offsets = table - Load<int32_t>(table);
    const int entry = 4 + 2 * field;  // After the sizes of the list and of the table.
    const size_t offset = entry < Load<uint16_t>(offsets) ? Load<uint16_t>(offsets + entry) : 0;
    return offset == 0 ? 0 : table + offset;
  }

  const std::string_view bytes_;
  size_t visits_left_;
};

// The numbers of Arrow's Message.fbs and Schema.fbs.
enum { kMessageHeader = 2 };
enum { kSchemaFields = 1 };
enum { kFieldName = 0, kFieldTypeTag = 2, kFieldType = 3, kFieldChildren = 5, kFieldMetadata = 6 };
enum { kMetadataKey = 0, kMetadataValue = 1 };
enum { kDurationUnit = 0 };
constexpr uint8_t kDurationTag = 18;

void AddLeafAnnotations(FlatBuffer& message, size_t field, std::vector<Annotation>& leaves) {
  CheckStack();
  const auto add_child = [&](size_t child) { AddLeafAnnotations(message, child, leaves); };
  if (message.ForEachTable(field, kFieldChildren, add_child) > 0) return;
  Annotation& leaf = leaves.emplace_back();
  if (message.Number<uint8_t>(field, kFieldTypeTag, 0) == kDurationTag) {
    const auto unit = message.Number<uint16_t>(message.Object(field, kFieldType), kDurationUnit,
                                               static_cast<uint16_t>(TimeUnit::kMillis));
    leaf = {LogicalType::kDuration, static_cast<TimeUnit>(unit)};
    ExpectIn(kArrowSchemaPart, leaf.unit <= TimeUnit::kNanos, "a duration has an unknown unit");
  }
  message.ForEachTable(field, kFieldMetadata, [&](size_t pair) {
    if (message.String(pair, kMetadataKey) != "ARROW:extension:name") return;
    const std::string_view name = message.String(pair, kMetadataValue);
    if (name == "arrow.uuid") leaf.type = LogicalType::kUuid;
    if (name == "arrow.json") leaf.type = LogicalType::kJson;
  });
}

}  // namespace

ArrowAnnotations ParseArrowAnnotations(std::string_view base64) {
  ArrowAnnotations columns;
  if (base64.empty()) return columns;
  std::string bytes;
  ExpectIn(kArrowSchemaPart, absl::Base64Unescape({base64.data(), base64.size()}, &bytes),
           "it is not base64");
  ByteReader in(bytes, kArrowSchemaPart);
  // The message's length comes first, and since Arrow 0.15 a marker before that.
  if (in.Fixed<uint32_t>() == UINT32_MAX) in.Fixed<uint32_t>();
  FlatBuffer message(in.Raw(in.remaining()));
  const size_t schema = message.Object(message.Root(), kMessageHeader);
  message.ForEachTable(schema, kSchemaFields, [&](size_t field) {
    const std::string_view name = message.String(field, kFieldName);
    message.Spend(name.size() / 16);
    AddLeafAnnotations(message, field, columns[std::string(name)]);
  });
  return columns;
}

}  // namespace quern::internal::parquet
