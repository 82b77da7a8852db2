#include "format/parquet/leaf_type.h"

#include "base/error.h"
#include "column/interval.h"
#include "column/text.h"
#include "format/foreign_values.h"
#include "function/scalars/json_parser.h"
#include "simd/vectorized.h"

namespace quern::internal::parquet {
namespace {

constexpr size_t kInt96Bytes = 12;
constexpr size_t kIntervalBytes = 12;

// In the order of PhysicalType.
struct PhysicalTraits {
  std::string_view name;
  size_t width;
  TypeId unannotated;
};
constexpr PhysicalTraits kPhysicalTraits[] = {
    {"BOOLEAN", 0, TypeId::kBoolean}, {"INT32", 4, TypeId::kInteger},
    {"INT64", 8, TypeId::kBigInt},    {"INT96", kInt96Bytes, TypeId::kTimestamp},
    {"FLOAT", 4, TypeId::kReal},      {"DOUBLE", 8, TypeId::kDouble},
    {"BYTE_ARRAY", 0, TypeId::kBlob}, {"FIXED_LEN_BYTE_ARRAY", 0, TypeId::kBlob},
};

// In the order of LogicalType, from kNone.
constexpr std::string_view kLogicalNames[] = {
    "",         "STRING", "MAP",     "LIST", "ENUM", "DECIMAL", "DATE",    "TIME",   "TIMESTAMP",
    "INTERVAL", "INT",    "UNKNOWN", "JSON", "BSON", "UUID",    "FLOAT16", "VARIANT"};

// Unsigned integers take the next wider type.
std::optional<Type> IntegerType(int bits, bool is_signed) {
  constexpr TypeId kByWidth[] = {TypeId::kTinyInt, TypeId::kSmallInt, TypeId::kInteger,
                                 TypeId::kBigInt, TypeId::kUBigInt};
  for (int i = 0; i < 4; ++i) {
    if (bits == 8 << i) return kByWidth[is_signed ? i : i + 1];
  }
  return std::nullopt;
}

// Nothing if the annotation does not go with the physical type.
std::optional<Type> AnnotatedType(const LeafType& leaf, const Annotation& annotation) {
  using enum PhysicalType;
  const bool is_integer = leaf.physical == kInt32 || leaf.physical == kInt64;
  const bool is_bytes = leaf.physical == kBytes || leaf.physical == kFixedBytes;
  const bool has_unit = annotation.unit >= TimeUnit::kMillis && annotation.unit <= TimeUnit::kNanos;
  const auto type_if = [](bool fits, Type type) {
    return fits ? std::optional(type) : std::nullopt;
  };
  switch (annotation.type) {
    case LogicalType::kNull:
      return TypeId::kNull;
    case LogicalType::kString:
    case LogicalType::kEnum:
      return type_if(is_bytes, TypeId::kVarchar);
    case LogicalType::kJson:
      return type_if(is_bytes, TypeId::kJson);
    case LogicalType::kBson:
      return type_if(is_bytes, TypeId::kBlob);
    case LogicalType::kUuid:
      return type_if(is_bytes && leaf.width == kUuidBytes, TypeId::kUuid);
    case LogicalType::kFloat16:
      return type_if(is_bytes && leaf.width == 2, TypeId::kReal);
    case LogicalType::kInterval:
      return type_if(is_bytes && leaf.width == kIntervalBytes, TypeId::kInterval);
    case LogicalType::kDuration:
      return type_if(is_integer, TypeId::kInterval);
    case LogicalType::kDate:
      return type_if(is_integer, TypeId::kDate);
    case LogicalType::kTime:
      return type_if(is_integer && has_unit, TypeId::kTime);
    case LogicalType::kTimestamp:
      return type_if((is_integer || leaf.physical == kInt96) && has_unit, TypeId::kTimestamp);
    case LogicalType::kInteger:
      if (!is_integer || (annotation.bits == 64) != (leaf.physical == kInt64)) return std::nullopt;
      return IntegerType(annotation.bits, annotation.is_signed);
    case LogicalType::kDecimal: {
      const int precision = std::max(annotation.precision, annotation.scale);
      const bool fits = precision >= 1 && precision <= kMaxDecimalDigits && annotation.scale >= 0;
      if (!fits || !(is_integer || is_bytes)) return std::nullopt;
      return Type::Decimal(precision, annotation.scale);
    }
    default:
      return std::nullopt;
  }
}

[[noreturn]] void FailOutOfRange(Type type) {
  Fail(ErrorCode::kData, "a value is out of range for ", type);
}

// Nanoseconds are cut off. Other types than times have the unit kMicros, which changes nothing.
Int128 InMicros(int64_t value, TimeUnit unit) {
  if (unit == TimeUnit::kNanos) return FloorDiv<int64_t>(value, 1000);
  if (unit == TimeUnit::kSeconds) return Int128{value} * kMicrosPerSecond;
  return unit == TimeUnit::kMillis ? Int128{value} * 1000 : value;
}

Int128 PackedInterval(Int128 months, Int128 days, Int128 micros) {
  const std::optional<Int128> packed = PackInterval(months, days, micros);
  if (!packed) FailOutOfRange(TypeId::kInterval);
  return *packed;
}

// A vector of `type` that has convert(value), a To, for each From of `values`.
template <typename From, typename To, typename Convert>
Vector MapValues(const Vector& values, Type type, Convert convert) {
  Vector out = Vector::Flat(type, values.size());
  std::transform(values.values<From>(), values.values<From>() + values.size(),
                 out.mutable_values<To>(), convert);
  return out;
}

// Likewise, for conversions that give an Int128 which may be out of the type's range.
template <typename From, typename Convert>
Vector MapChecked(const Vector& values, Type type, Convert convert) {
  const auto checked = [&, range = ValidRangeOf(type)](From value) {
    const Int128 converted = convert(value);
    if (!range.Holds(converted)) FailOutOfRange(type);
    return converted;
  };
  return PhysicalOf(type) == Physical::kWide ? MapValues<From, Int128>(values, type, checked)
                                             : MapValues<From, int64_t>(values, type, checked);
}

Vector FromIntegers(const LeafType& leaf, Vector stored) {
  const Type type = leaf.type;
  if (type == TypeId::kInterval) {
    return MapValues<int64_t, Int128>(stored, type, [&](int64_t value) {
      return PackedInterval(0, 0, InMicros(value, leaf.unit));
    });
  }
  if (leaf.is_unsigned) {
    const uint64_t mask = leaf.physical == PhysicalType::kInt32 ? UINT32_MAX : UINT64_MAX;
    return MapChecked<int64_t>(stored, type, [=](uint64_t value) { return value & mask; });
  }
  if (PhysicalOf(type) == Physical::kWide) {
    return MapChecked<int64_t>(stored, type, [](int64_t value) { return value; });
  }
  const std::span values(stored.mutable_values<int64_t>(), stored.size());
  if (type != TypeId::kBigInt && !values.empty()) {
    const ExactRange range = ValidRangeOf(type);
    const auto [least, greatest] =
        simd::ExtremesOf(BestInstructionSet(), values.data(), values.size());
    if (!range.Holds(InMicros(least, leaf.unit)) || !range.Holds(InMicros(greatest, leaf.unit))) {
      FailOutOfRange(type);
    }
  }
  if (leaf.unit == TimeUnit::kMillis) {
    for (int64_t& value : values) value *= 1000;
  } else if (leaf.unit == TimeUnit::kNanos) {
    for (int64_t& value : values) value = FloorDiv<int64_t>(value, 1000);
  }
  return stored.As(type);
}

// Nanoseconds into a Julian day.
Int128 MicrosOfInt96(std::string_view bytes) {
  constexpr int64_t kJulianDayOf1970 = 2'440'588;
  return Int128{LoadUnaligned<int32_t>(&bytes[8]) - kJulianDayOf1970} * kMicrosPerDay +
         InMicros(LoadUnaligned<int64_t>(bytes.data()), TimeUnit::kNanos);
}

// Two's complement, big-endian, of any length.
Int128 UnscaledDecimal(std::string_view bytes, Type type) {
  Int128 value = !bytes.empty() && static_cast<int8_t>(bytes[0]) < 0 ? -1 : 0;
  for (const char byte : bytes) {
    if (value >> 119 != value >> 127) FailOutOfRange(type);
    value = value << 8 | static_cast<uint8_t>(byte);
  }
  return value;
}

Vector FromBytes(const LeafType& leaf, const Vector& stored) {
  using Bytes = std::string_view;
  const Type type = leaf.type;
  const auto require_all = [&](bool (*is_valid)(Bytes), std::string_view otherwise) {
    const auto* values = stored.values<Bytes>();
    if (!std::all_of(values, values + stored.size(), is_valid)) Fail(ErrorCode::kData, otherwise);
  };
  switch (type.id()) {
    case TypeId::kTimestamp:
      return MapChecked<Bytes>(stored, type, MicrosOfInt96);
    case TypeId::kDecimal:
      return MapChecked<Bytes>(stored, type,
                               [=](Bytes bytes) { return UnscaledDecimal(bytes, type); });
    case TypeId::kUuid:
      return MapValues<Bytes, Int128>(stored, type,
                                      [](Bytes bytes) { return UuidFromBytes(bytes.data()); });
    case TypeId::kReal:
      return MapValues<Bytes, double>(stored, type, [](Bytes bytes) {
        return FromHalfFloat(LoadUnaligned<uint16_t>(bytes.data()));
      });
    case TypeId::kInterval:
      return MapValues<Bytes, Int128>(stored, type, [](Bytes bytes) {
        const auto part = [=](size_t i) { return LoadUnaligned<uint32_t>(&bytes[4 * i]); };
        return PackedInterval(part(0), part(1), InMicros(part(2), TimeUnit::kMillis));
      });
    case TypeId::kVarchar:
      require_all(IsValidUtf8, "a string is not UTF-8");
      break;
    case TypeId::kJson:
      require_all(IsValidJson, "a value is not valid JSON");
      break;
    default:
      break;
  }
  return stored.As(type);
}

// A UUID, or a decimal in two's complement.
Vector ToBigEndian(const Vector& values) {
  const auto arena = std::make_shared<Arena>();
  Vector out = MapValues<Int128, std::string_view>(values, TypeId::kBlob, [&](Int128 value) {
    char* bytes = arena->Allocate(sizeof(value));
    StoreBigEndian(values.type() == TypeId::kUuid ? value ^ kUuidSignBit : value, bytes);
    return std::string_view(bytes, sizeof(value));
  });
  out.arena().Retain(arena);
  return out;
}

}  // namespace

Type LeafType::stored_type() const {
  if (physical == PhysicalType::kFloat || physical == PhysicalType::kDouble) return TypeId::kDouble;
  return physical <= PhysicalType::kInt64 ? TypeId::kBigInt : TypeId::kBlob;
}

LeafType LeafTypeOf(const SchemaElement& element) {
  const auto refuse = [](const std::string& name) {
    Fail(ErrorCode::kUnsupported, "there is no SQL type for Parquet's ", name,
         "; leave the column out");
  };
  const auto number = static_cast<size_t>(*element.physical);
  if (number >= std::size(kPhysicalTraits)) refuse(Concat("physical type ", number));
  const PhysicalTraits& traits = kPhysicalTraits[number];
  LeafType leaf{*element.physical, traits.width, traits.unannotated};
  if (leaf.physical == PhysicalType::kFixedBytes) {
    if (element.fixed_bytes <= 0) refuse(Concat(traits.name, "(", element.fixed_bytes, ")"));
    leaf.width = element.fixed_bytes;
  }
  const Annotation& annotation = element.annotation;
  if (annotation.type == LogicalType::kNone) return leaf;
  const std::optional<Type> type = AnnotatedType(leaf, annotation);
  if (!type) {
    const bool is_decimal = annotation.type == LogicalType::kDecimal;
    refuse(Concat(kLogicalNames[static_cast<int>(annotation.type)],
                  is_decimal ? Concat("(", annotation.precision, ",", annotation.scale, ")") : "",
                  " in ", traits.name));
  }
  leaf.type = *type;
  leaf.unit = annotation.unit;
  leaf.is_unsigned = !annotation.is_signed;
  return leaf;
}

Vector FromStored(const LeafType& leaf, Vector stored) {
  if (leaf.type == TypeId::kNull) return stored;  // Whatever is stored, nobody looks at it.
  if (stored.type() == TypeId::kDouble) return stored.As(leaf.type);
  if (stored.type() == TypeId::kBlob) return FromBytes(leaf, stored);
  return FromIntegers(leaf, std::move(stored));
}

SchemaElement LeafElementFor(Type type) {
  using enum PhysicalType;
  const auto leaf = [](PhysicalType physical, Annotation annotation = {}) {
    return SchemaElement{.repetition = Repetition::kOptional,
                         .physical = physical,
                         .fixed_bytes = sizeof(Int128),
                         .annotation = annotation};
  };
  switch (type.id()) {
    case TypeId::kBoolean:
      return leaf(kBoolean);
    case TypeId::kTinyInt:
      return leaf(kInt32, {.type = LogicalType::kInteger, .bits = 8});
    case TypeId::kSmallInt:
      return leaf(kInt32, {.type = LogicalType::kInteger, .bits = 16});
    case TypeId::kInteger:
      return leaf(kInt32);
    case TypeId::kBigInt:
      return leaf(kInt64);
    case TypeId::kUBigInt:
      return leaf(kInt64, {.type = LogicalType::kInteger, .bits = 64, .is_signed = false});
    case TypeId::kReal:
      return leaf(kFloat);
    case TypeId::kDouble:
      return leaf(kDouble);
    case TypeId::kDecimal: {
      const PhysicalType narrow = type.precision() <= 9 ? kInt32 : kInt64;
      return leaf(
          PhysicalOf(type) == Physical::kWide ? kFixedBytes : narrow,
          {.type = LogicalType::kDecimal, .precision = type.precision(), .scale = type.scale()});
    }
    case TypeId::kVarchar:
      return leaf(kBytes, {LogicalType::kString});
    case TypeId::kJson:
      return leaf(kBytes, {LogicalType::kJson});
    case TypeId::kBlob:
      return leaf(kBytes);
    case TypeId::kDate:
      return leaf(kInt32, {LogicalType::kDate});
    case TypeId::kTime:
      return leaf(kInt64, {LogicalType::kTime});
    case TypeId::kTimestamp:
      return leaf(kInt64, {LogicalType::kTimestamp});
    case TypeId::kUuid:
      return leaf(kFixedBytes, {LogicalType::kUuid});
    default:
      QUERN_CHECK(type == TypeId::kNull);
      return leaf(kInt32, {LogicalType::kNull});
  }
}

Vector ToStored(const Vector& values) {
  const Type type = values.type();
  if (type == TypeId::kReal) {
    return MapValues<double, int64_t>(values, TypeId::kBigInt, [](double value) {
      return std::bit_cast<int32_t>(static_cast<float>(value));
    });
  }
  if (type == TypeId::kDouble) {
    return MapValues<double, int64_t>(values, TypeId::kBigInt,
                                      [](double value) { return std::bit_cast<int64_t>(value); });
  }
  if (type == TypeId::kUBigInt) {
    return MapValues<Int128, int64_t>(values, TypeId::kBigInt,
                                      [](Int128 value) { return static_cast<int64_t>(value); });
  }
  if (type == TypeId::kTime) RefuseEndOfDay(values);
  if (PhysicalOf(type) == Physical::kWide) return ToBigEndian(values);
  return values.As(PhysicalOf(type) == Physical::kBytes ? TypeId::kBlob : TypeId::kBigInt);
}

}  // namespace quern::internal::parquet
