#include "column/serialize.h"

#include <algorithm>

namespace quern::internal {
namespace {

// A byte that says whether there are NULLs; if so a byte for each row; then the values, with
// strings after their lengths.
void WriteFlatValues(const Vector& vector, ByteWriter& out) {
  const size_t size = vector.size();
  const uint8_t* const nulls = vector.nulls();
  out.Fixed<uint8_t>(nulls != nullptr);
  if (nulls != nullptr) out.Raw({reinterpret_cast<const char*>(nulls), size});
  if (PhysicalOf(vector.type()) != Physical::kBytes) {
    return out.Raw({vector.values<char>(), size * WidthOf(vector.type())});
  }
  const auto* texts = vector.values<std::string_view>();
  for (size_t row = 0; row < size; ++row)
    out.Text(nulls != nullptr && nulls[row] ? "" : texts[row]);
}

// Strings point into the input.
void ReadValuesInto(ByteReader& in, Vector& vector, size_t first, size_t count) {
  if (in.Fixed<uint8_t>() != 0) {
    std::ranges::transform(in.Raw(count), vector.mutable_nulls() + first,
                           [](char byte) { return byte != 0; });
  }
  if (PhysicalOf(vector.type()) == Physical::kBytes) {
    std::generate_n(vector.mutable_values<std::string_view>() + first, count,
                    [&] { return in.Text(); });
  } else {
    const size_t width = WidthOf(vector.type());
    CopyBytes(in.Raw(count * width), vector.mutable_values<char>() + first * width);
  }
}

Vector ReadValues(Type type, size_t size, ByteReader& in) {
  in.Expect(size <= in.remaining(), "a column is cut short");
  Vector vector = Vector::Flat(type, size);
  ReadValuesInto(in, vector, 0, size);
  if (PhysicalOf(type) != Physical::kBytes) return vector;
  for (std::string_view& text : std::span(vector.mutable_values<std::string_view>(), size)) {
    text = vector.arena().Copy(text);
  }
  return vector;
}

}  // namespace

// A byte of kList for each level of nesting, the scalar's id, and a DECIMAL's precision and scale.
void WriteType(Type type, ByteWriter& out) {
  for (; type.id() == TypeId::kList; type = type.element()) out.Fixed(TypeId::kList);
  out.Fixed(type.id());
  if (type.id() == TypeId::kDecimal) {
    out.Fixed<uint8_t>(type.precision());
    out.Fixed<uint8_t>(type.scale());
  }
}

Type ReadType(ByteReader& in) {
  size_t depth = 0;
  auto id = in.Fixed<TypeId>();
  for (; id == TypeId::kList; id = in.Fixed<TypeId>()) ++depth;
  in.Expect(id <= TypeId::kTime, "a type is unknown");
  try {
    Type type = id;
    if (id == TypeId::kDecimal) {
      const int precision = in.Fixed<uint8_t>();
      type = Type::Decimal(precision, in.Fixed<uint8_t>());
    }
    for (; depth > 0; --depth) type = Type::List(type);
    return type;
  } catch (const Error&) {
    in.Damaged("a type is impossible");
  }
}

void WriteDatum(const Datum& datum, ByteWriter& out) {
  WriteType(datum.type(), out);
  WriteFlatValues(Vector::Constant(datum, 1).Flatten(), out);
}

Datum ReadDatum(ByteReader& in) { return ReadValues(ReadType(in), 1, in).Get(0); }

// Flattened, since a commit of one event is all small fields.
[[gnu::flatten]] void WriteBatch(const Batch& batch, ByteWriter& out) {
  out.Varint(batch.rows);
  out.Varint(batch.columns.size());
  for (const Vector& column : batch.columns) {
    WriteType(column.type(), out);
    column.is_flat() ? WriteFlatValues(column, out) : WriteFlatValues(column.Flatten(), out);
  }
}

Batch ReadBatch(ByteReader& in) {
  Batch batch{.rows = in.Varint()};
  for (size_t left = in.Count(); left > 0; --left) {
    batch.columns.push_back(ReadValues(ReadType(in), batch.rows, in));
  }
  return batch;
}

size_t ReadBatchInto(ByteReader& in, Batch& room, size_t first) {
  const size_t rows = in.Varint();
  in.Expect(rows <= room.rows - first && in.Varint() == room.columns.size(),
            "a batch is too large");
  for (Vector& column : room.columns) {
    in.Expect(ReadType(in) == column.type(), "a column has another type");
    ReadValuesInto(in, column, first, rows);
  }
  return rows;
}

}  // namespace quern::internal
