#include "format/parquet/variant.h"

#include "base/stack.h"
#include "column/text.h"
#include "format/parquet/errors.h"
#include "format/parquet/value_decoder.h"
#include "function/scalars/json.h"

namespace quern::internal::parquet {
namespace {

constexpr std::string_view kVariantPart = "a VARIANT";

// The low two bits of a value's first byte.
enum class VariantKind { kPrimitive, kShortString, kObject, kArray };

// The other six, for a primitive.
enum class VariantPrimitive {
  kNull,
  kTrue,
  kFalse,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kDecimal4,
  kDecimal8,
  kDecimal16,
  kDate,
  kTimestamp,
  kLocalTimestamp,
  kFloat,
  kBinary,
  kString,
  kTime,
  kNanoTimestamp,
  kLocalNanoTimestamp,
  kUuid,
};

// Unsigned numbers of one to four bytes each.
class NumberList {
 public:
  NumberList(ByteReader& in, size_t count, size_t width)
      : bytes_(in.Raw(count * width)), width_(width) {}

  size_t operator[](size_t index) const {
    ExpectIn(kVariantPart, index < bytes_.size() / width_, "a field has no name");
    uint32_t number = 0;
    bytes_.copy(reinterpret_cast<char*>(&number), width_, index * width_);
    return number;
  }

 private:
  std::string_view bytes_;
  size_t width_;
};

class VariantPrinter {
 public:
  VariantPrinter(ByteReader metadata, std::string& out)
      : name_offsets_(TakeNameOffsets(metadata)),
        names_(metadata.Raw(metadata.remaining())),
        out_(out),
        start_(out.size()) {}

  void Print(ByteReader in, size_t depth) {
    CheckStack();
    if (depth > kMaxJsonDepth || out_.size() - start_ > kMaxVariantJsonBytes) {
      Fail(ErrorCode::kLimit, "a VARIANT nests deeper than ", kMaxJsonDepth,
           ", or takes more than ", kMaxVariantJsonBytes / 1'000'000, " MB as JSON");
    }
    const int first = in.Fixed<uint8_t>();
    const auto kind = static_cast<VariantKind>(first & 3);
    const int header = first >> 2;
    if (kind == VariantKind::kPrimitive) return PrintPrimitive(in, header);
    if (kind == VariantKind::kShortString) return PrintString(in.Raw(header));
    PrintContainer(in, kind == VariantKind::kObject, header, depth);
  }

 private:
  static NumberList TakeNameOffsets(ByteReader& in) {
    const int header = in.Fixed<uint8_t>();
    if ((header & 15) != 1) {
      Fail(ErrorCode::kUnsupported, "a VARIANT is of version ", header & 15, ", and Quern reads 1");
    }
    const size_t width = (header >> 6) + 1;
    const size_t names = NumberList(in, 1, width)[0];
    return {in, names == 0 ? 0 : names + 1, width};
  }

  static std::string_view Between(std::string_view bytes, size_t begin, size_t end) {
    ExpectIn(kVariantPart, begin <= end && end <= bytes.size(), "an offset is out of range");
    return bytes.substr(begin, end - begin);
  }

  // A count, for an object the numbers of its fields' names, the values' offsets, and the values.
  void PrintContainer(ByteReader& in, bool is_object, int header, size_t depth) {
    const bool is_large = (header >> (is_object ? 4 : 2) & 1) != 0;
    const size_t count = NumberList(in, 1, is_large ? 4 : 1)[0];
    const NumberList names(in, is_object ? count : 0, (header >> 2 & 3) + 1);
    const NumberList offsets(in, count + 1, (header & 3) + 1);
    const std::string_view values = in.Raw(offsets[count]);
    out_ += is_object ? '{' : '[';
    for (size_t i = 0; i < count; ++i) {
      if (i > 0) out_ += ',';
      if (is_object) {
        PrintString(Between(names_, name_offsets_[names[i]], name_offsets_[names[i] + 1]));
        out_ += ':';
      }
      Print({Between(values, offsets[i], values.size()), kVariantPart}, depth + 1);
    }
    out_ += is_object ? '}' : ']';
  }

  void PrintString(std::string_view text) {
    if (!IsValidUtf8(text)) Fail(ErrorCode::kData, "a string is not UTF-8");
    AppendJsonString(text, out_);
  }

  void PrintDecimal(ByteReader& in, size_t width) {
    const int scale = in.Fixed<uint8_t>();
    in.Expect(scale <= 38, "a decimal has too many places");
    const std::string_view little_endian = in.Raw(width);
    const std::string bytes(little_endian.rbegin(), little_endian.rend());
    ByteReader big_endian(bytes, kVariantPart);
    PrintPlain(big_endian, {PhysicalType::kFixedBytes, width, Type::Decimal(38, scale)});
  }

  // Most primitives are stored as a column's plain values are.
  void PrintPlain(ByteReader& in, const LeafType& leaf) {
    AppendAsJson(FromStored(leaf, ReadPlain(leaf, in, 1)), 0, out_);
  }

  void PrintPrimitive(ByteReader& in, int type) {
    using enum VariantPrimitive;
    switch (static_cast<VariantPrimitive>(type)) {
      case kNull:
        return AppendPart(out_, "null");
      case kTrue:
        return AppendPart(out_, "true");
      case kFalse:
        return AppendPart(out_, "false");
      case kInt8:
        return AppendPart(out_, int{in.Fixed<int8_t>()});
      case kInt16:
        return AppendPart(out_, in.Fixed<int16_t>());
      case kInt32:
        return AppendPart(out_, in.Fixed<int32_t>());
      case kInt64:
        return AppendPart(out_, in.Fixed<int64_t>());
      case kFloat:
        return PrintPlain(in, {PhysicalType::kFloat, 4, TypeId::kReal});
      case kDouble:
        return PrintPlain(in, {PhysicalType::kDouble, 8, TypeId::kDouble});
      case kDecimal4:
        return PrintDecimal(in, 4);
      case kDecimal8:
        return PrintDecimal(in, 8);
      case kDecimal16:
        return PrintDecimal(in, 16);
      case kDate:
        return PrintPlain(in, {PhysicalType::kInt32, 4, TypeId::kDate});
      case kTime:
        return PrintPlain(in, {PhysicalType::kInt64, 8, TypeId::kTime});
      case kTimestamp:
      case kLocalTimestamp:
        return PrintPlain(in, {PhysicalType::kInt64, 8, TypeId::kTimestamp});
      case kNanoTimestamp:
      case kLocalNanoTimestamp:
        return PrintPlain(in, {PhysicalType::kInt64, 8, TypeId::kTimestamp, TimeUnit::kNanos});
      case kBinary:
        return PrintPlain(in, {PhysicalType::kBytes, 0, TypeId::kBlob});
      case kString:
        return PrintString(in.Raw(in.Fixed<uint32_t>()));
      case kUuid:
        return PrintPlain(in, {PhysicalType::kFixedBytes, 16, TypeId::kUuid});
      default:
        Fail(ErrorCode::kUnsupported, "a VARIANT has a value of the unknown type ", type);
    }
  }

  const NumberList name_offsets_;
  const std::string_view names_;
  std::string& out_;
  const size_t start_;
};

}  // namespace

void AppendVariantAsJson(std::string_view metadata, std::string_view value, std::string& out) {
  VariantPrinter({metadata, kVariantPart}, out).Print({value, kVariantPart}, 1);
}

}  // namespace quern::internal::parquet
