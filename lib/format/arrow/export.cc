#include "format/arrow/export.h"

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "column/interval.h"
#include "column/list.h"
#include "format/arrow/node.h"
#include "format/foreign_values.h"

namespace quern::internal {
namespace {

std::string ArrowFormatOf(Type type) {
  // In the order of TypeId.
  static constexpr std::array kFormats = {"n",   "b",    "c", "s",  "i",  "l",   "L",
                                          "f",   "g",    "d", "u",  "z",  "tdD", "tsu:UTC",
                                          "tin", "w:16", "u", "+l", "ttu"};
  if (type.id() == TypeId::kDecimal) return Concat("d:", type.precision(), ",", type.scale());
  return kFormats.at(static_cast<size_t>(type.id()));
}

std::string ExtensionMetadata(std::string_view name) {
  std::string bytes;
  const auto add_count = [&](size_t count) {
    const auto narrow = static_cast<int32_t>(count);
    bytes.append(reinterpret_cast<const char*>(&narrow), sizeof(narrow));
  };
  add_count(2);
  for (const std::string_view text :
       {std::string_view("ARROW:extension:name"), name, {"ARROW:extension:metadata"}, {""}}) {
    add_count(text.size());
    bytes += text;
  }
  return bytes;
}

void ExportField(const Field& field, ArrowSchema* out) {
  auto node = std::make_unique<SchemaNode>();
  ArrowSchema schema{.format = node->Keep(ArrowFormatOf(field.type)),
                     .name = node->Keep(field.name),
                     .flags = ARROW_FLAG_NULLABLE};
  if (field.type == TypeId::kUuid) schema.metadata = node->Keep(ExtensionMetadata("arrow.uuid"));
  if (field.type == TypeId::kJson) schema.metadata = node->Keep(ExtensionMetadata("arrow.json"));
  if (field.type.id() == TypeId::kList)
    ExportField({"item", field.type.element()}, node->AddChild());
  SchemaNode::HandOver(std::move(node), schema, out);
}

template <typename To, typename From = int64_t>
void AddNumbers(const Vector& flat, ArrayNode& node) {
  const From* values = flat.values<From>();
  std::transform(values, values + flat.size(), node.AddBuffer<To>(flat.size()),
                 [](From value) { return static_cast<To>(value); });
}

int32_t ArrowOffset(size_t offset) {
  if (offset > INT32_MAX) Fail(ErrorCode::kLimit, "a value is too large for an Arrow array");
  return static_cast<int32_t>(offset);
}

void AddStrings(const Vector& flat, ArrayNode& node) {
  const auto* values = flat.values<std::string_view>();
  auto* offsets = node.AddBuffer<int32_t>(flat.size() + 1);
  for (size_t row = 0; row < flat.size(); ++row) {
    offsets[row + 1] = ArrowOffset(offsets[row] + (flat.IsNull(row) ? 0 : values[row].size()));
  }
  char* bytes = node.AddBuffer<char>(offsets[flat.size()]);
  for (size_t row = 0; row < flat.size(); ++row) {
    values[row].copy(bytes + offsets[row], offsets[row + 1] - offsets[row]);
  }
}

void AddIntervals(const Vector& flat, ArrayNode& node) {
  struct MonthsDaysNanos {
    int32_t months, days;
    int64_t nanos;
  };
  auto* out = node.AddBuffer<MonthsDaysNanos>(flat.size());
  for (size_t row = 0; row < flat.size(); ++row) {
    if (flat.IsNull(row)) continue;
    const Interval interval = UnpackInterval(flat.At<Int128>(row));
    out[row] = {interval.months, interval.days, 0};
    if (__builtin_mul_overflow(interval.micros, 1000, &out[row].nanos)) {
      Fail(ErrorCode::kData, "the interval ", flat.Get(row), " has too many hours for Arrow");
    }
  }
}

void AddUuids(const Vector& flat, ArrayNode& node) {
  char* bytes = node.AddBuffer<char>(kUuidBytes * flat.size());
  for (size_t row = 0; row < flat.size(); ++row) {
    StoreBigEndian(flat.At<Int128>(row) ^ kUuidSignBit, bytes + kUuidBytes * row);
  }
}

void ExportVector(const Vector& vector, ArrowArray* out);

void AddLists(const Vector& flat, ArrayNode& node) {
  VectorBuilder elements(flat.type().element());
  auto* offsets = node.AddBuffer<int32_t>(flat.size() + 1);
  for (size_t row = 0; row < flat.size(); ++row) {
    if (!flat.IsNull(row)) AppendElements(flat.At<std::string_view>(row), elements);
    offsets[row + 1] = ArrowOffset(elements.size());
  }
  ExportVector(elements.Finish(), node.AddChild());
}

void AddArrowValues(const Vector& flat, ArrayNode& node) {
  switch (flat.type().id()) {
    case TypeId::kNull:
      return node.buffers.clear();
    case TypeId::kBoolean:
      return AddBitmap(flat.size(), node, [&](size_t row) { return flat.At<int64_t>(row) != 0; });
    case TypeId::kTinyInt:
      return AddNumbers<int8_t>(flat, node);
    case TypeId::kSmallInt:
      return AddNumbers<int16_t>(flat, node);
    case TypeId::kInteger:
    case TypeId::kDate:
      return AddNumbers<int32_t>(flat, node);
    case TypeId::kBigInt:
    case TypeId::kTimestamp:
      return AddNumbers<int64_t>(flat, node);
    case TypeId::kUBigInt:
      return AddNumbers<uint64_t, Int128>(flat, node);
    case TypeId::kReal:
      return AddNumbers<float, double>(flat, node);
    case TypeId::kDouble:
      return AddNumbers<double, double>(flat, node);
    case TypeId::kDecimal:
      return PhysicalOf(flat.type()) == Physical::kInt ? AddNumbers<Int128>(flat, node)
                                                       : AddNumbers<Int128, Int128>(flat, node);
    case TypeId::kVarchar:
    case TypeId::kBlob:
    case TypeId::kJson:
      return AddStrings(flat, node);
    case TypeId::kInterval:
      return AddIntervals(flat, node);
    case TypeId::kTime:
      RefuseEndOfDay(flat);
      return AddNumbers<int64_t>(flat, node);
    case TypeId::kUuid:
      return AddUuids(flat, node);
    case TypeId::kList:
      return AddLists(flat, node);
  }
}

void ExportVector(const Vector& vector, ArrowArray* out) {
  const Vector flat = vector.Flatten();
  const uint8_t* nulls = flat.nulls();
  auto node = std::make_unique<ArrayNode>();
  if (nulls == nullptr) {
    node->buffers.push_back(nullptr);
  } else {
    AddBitmap(flat.size(), *node, [&](size_t row) { return nulls[row] == 0; });
  }
  AddArrowValues(flat, *node);
  const int64_t null_count = nulls == nullptr ? 0 : std::count(nulls, nulls + flat.size(), 1);
  HandOverArray(std::move(node), flat.size(), null_count, out);
}

class ExportedStream {
 public:
  ExportedStream(Schema schema, std::function<std::optional<Batch>()> next)
      : schema_(std::move(schema)), next_(std::move(next)) {}

  static ExportedStream& Of(ArrowArrayStream* stream) {
    return *static_cast<ExportedStream*>(stream->private_data);
  }

  int GetSchema(ArrowSchema* out) {
    return Guarded([&] { ExportArrowSchema(schema_, out); });
  }
  int GetNext(ArrowArray* out) {
    out->release = nullptr;
    return code_ != 0 ? code_ : Guarded([&] { ExportNext(out); });
  }
  const char* last_error() const { return code_ == 0 ? nullptr : message_.data(); }

 private:
  void ExportNext(ArrowArray* out) {
    constexpr size_t kMostRows = size_t{1} << 17;
    constexpr size_t kMostBytes = size_t{1} << 30;  // Offsets have 31 bits.
    while (waiting_.rows == 0) {
      std::optional<Batch> batch = next_ ? next_() : std::nullopt;
      if (!batch) {
        next_ = nullptr;
        return;
      }
      waiting_ = *std::move(batch);
    }
    Batch part = waiting_.Slice(0, std::min(waiting_.rows, kMostRows));
    while (part.rows > 1 && part.Bytes() > kMostBytes) part = part.Slice(0, part.rows / 2);
    waiting_ = waiting_.Slice(part.rows, waiting_.rows - part.rows);
    ExportArrowBatch(part, out);
  }

  template <typename Body>
  int Guarded(Body body) noexcept {
    const auto remember = [&](int code, const char* message) {
      message_[std::string_view(message).copy(message_.data(), message_.size() - 1)] = 0;
      return code_ = code;
    };
    try {
      body();
      return 0;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) return remember(ECANCELED, error.what());
      return remember(error.code() == ErrorCode::kIo ? EIO : EINVAL, error.what());
    } catch (const std::bad_alloc&) {
      return remember(ENOMEM, "out of memory");
    } catch (const std::exception& error) {
      return remember(EIO, error.what());
    } catch (...) {
      return remember(EIO, "an unknown exception");
    }
  }

  const Schema schema_;
  std::function<std::optional<Batch>()> next_;
  Batch waiting_;
  int code_ = 0;
  std::array<char, 2048> message_{};  // Of a fixed size, since memory may be what ran out.
};

}  // namespace

void ExportArrowSchema(const Schema& schema, ArrowSchema* out) {
  auto node = std::make_unique<SchemaNode>();
  for (const Field& field : schema) ExportField(field, node->AddChild());
  SchemaNode::HandOver(std::move(node), {.format = "+s", .name = ""}, out);
}

void ExportArrowBatch(const Batch& batch, ArrowArray* out) {
  auto node = std::make_unique<ArrayNode>();
  node->buffers.push_back(nullptr);
  for (const Vector& column : batch.columns) ExportVector(column, node->AddChild());
  HandOverArray(std::move(node), batch.rows, 0, out);
}

void ExportArrowStream(Schema schema, std::function<std::optional<Batch>()> next,
                       ArrowArrayStream* out) {
  using Stream = ArrowArrayStream;
  *out = {
      .get_schema = [](Stream* self,
                       ArrowSchema* to) { return ExportedStream::Of(self).GetSchema(to); },
      .get_next = [](Stream* self, ArrowArray* to) { return ExportedStream::Of(self).GetNext(to); },
      .get_last_error = [](Stream* self) { return ExportedStream::Of(self).last_error(); },
      .release =
          [](Stream* self) {
            delete &ExportedStream::Of(self);
            self->release = nullptr;
          },
      .private_data = new ExportedStream(std::move(schema), std::move(next)),
  };
}

}  // namespace quern::internal
