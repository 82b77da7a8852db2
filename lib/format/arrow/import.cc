#include "format/arrow/import.h"

#include <algorithm>

#include "base/error.h"
#include "column/interval.h"
#include "column/list.h"
#include "column/number.h"
#include "column/refused_row.h"
#include "column/text.h"
#include "format/foreign_values.h"
#include "format/text/text_writer.h"
#include "function/scalars/json.h"

namespace quern::internal {

// Some rows of one array. Buffers need not be aligned.
class ImportedBatch::Slice {
 public:
  Slice(ImportedBatch& batch, const ArrowField& field, const ArrowArray& array, size_t first,
        size_t count)
      : batch_(batch), field_(field), array_(array), start_(array.offset + first), count_(count) {
    const auto length = static_cast<size_t>(array.length);
    Require(first <= length && count <= length - first, "an array is shorter than its parent says");
  }

  Vector Read() {
    using enum ArrowField::Layout;
    // A bad entry of a dictionary fails even for no rows, so that no row is blamed for it.
    if (count_ == 0 && field_.layout != kDictionary) return Vector::Flat(field_.type, 0);
    switch (field_.layout) {
      case kNull:
        return Vector::Constant(Datum(), count_);
      case kBits:
        return Each<int64_t>([&](size_t at) { return Bit(Buffer(1), at); });
      case kSigned:
        return Signed();
      case kUnsigned:
        return Unsigned();
      case kFloat:
        return Floats();
      case kFixedBytes:
      case kBytes:
      case kByteViews:
        return field_.type == TypeId::kUuid ? Uuids() : Strings();
      case kMonths:
      case kDaysAndMillis:
      case kMonthsDaysAndNanos:
        return Intervals();
      case kList:
      case kListViews:
      case kFixedList:
        return Lists();
      case kStruct:
        return Structs();
      case kMap:
        return Maps();
      case kRuns:
        return Runs();
      default:
        return Dictionary();
    }
  }

 private:
  struct Span {
    size_t begin;
    size_t end;
  };

  static void Require(bool holds, std::string_view otherwise) {
    if (!holds) Fail(ErrorCode::kData, otherwise);
  }

  static bool Bit(const char* bits, size_t at) { return (bits[at / 8] >> (at % 8) & 1) != 0; }

  template <typename T>
  static T Load(const char* values, size_t at) {
    T value;
    std::memcpy(&value, values + at * sizeof(T), sizeof(T));
    return value;
  }

  const char* Buffer(int64_t index) const {
    Require(index >= 0 && index < array_.n_buffers, "a buffer is missing");
    return static_cast<const char*>(array_.buffers[index]);
  }

  const ArrowArray& ChildArray(size_t index) const {
    Require(index < static_cast<size_t>(array_.n_children), "a child array is missing");
    return *array_.children[index];
  }
  Slice Child(size_t index, size_t first, size_t count) const {
    return {batch_, field_.children[index], ChildArray(index), first, count};
  }

  size_t Offset(const char* offsets, size_t at) const {
    return field_.width == 4 ? Load<int32_t>(offsets, at) : Load<int64_t>(offsets, at);
  }

  // Of the bytes or elements of one value.
  Span SpanAt(size_t at) const {
    using enum ArrowField::Layout;
    if (field_.layout == kFixedList || field_.layout == kFixedBytes) {
      return {at * field_.width, (at + 1) * field_.width};
    }
    const size_t begin = Offset(Buffer(1), at);
    const size_t end =
        field_.layout == kListViews ? begin + Offset(Buffer(2), at) : Offset(Buffer(1), at + 1);
    Require(begin <= end && end <= INT64_MAX, "the offsets go backwards");
    return {begin, end};
  }

  // Calls value_at(position in the buffers) for each row that is not NULL.
  template <typename T, typename ValueAt>
  Vector Each(ValueAt value_at) const {
    Vector out = Vector::Flat(field_.type, count_);
    T* const values = out.mutable_values<T>();
    const char* const valid = array_.null_count == 0 ? nullptr : Buffer(0);
    uint8_t* const nulls = valid == nullptr ? nullptr : out.mutable_nulls();
    for (size_t row = 0; row < count_; ++row) {
      if (valid == nullptr || Bit(valid, start_ + row)) {
        values[row] = static_cast<T>(value_at(start_ + row));
      } else {
        values[row] = T();
        nulls[row] = 1;
      }
    }
    return out;
  }

  // As Each, for values that append_at(position, text) makes.
  template <typename AppendAt>
  Vector EachText(AppendAt append_at) const {
    const auto arena = std::make_shared<Arena>();
    std::string text;
    Vector out = Each<std::string_view>([&](size_t at) {
      text.clear();
      append_at(at, text);
      return arena->Copy(text);
    });
    out.arena().Retain(arena);
    return out;
  }

  template <typename Stored>
  Vector Integers() const {
    const char* const values = Buffer(1);
    const Type type = field_.type;
    if (IsInteger(type)) return Each<int64_t>([=](size_t at) { return Load<Stored>(values, at); });
    return Checked([=](size_t at) { return static_cast<Int128>(Load<Stored>(values, at)); });
  }

  Vector Checked(absl::FunctionRef<Int128(size_t)> stored_at) const {
    const ExactRange range = ValidRangeOf(field_.type);
    const auto value_at = [&](size_t at) {
      Int128 value = stored_at(at) * field_.times;
      if (field_.per != 1) value = FloorDiv(static_cast<int64_t>(value), field_.per);
      if (!range.Holds(value)) Fail(ErrorCode::kData, "a value is out of range for ", field_.type);
      return field_.type == TypeId::kInterval ? Packed(0, 0, value) : value;
    };
    return PhysicalOf(field_.type) == Physical::kInt ? Each<int64_t>(value_at)
                                                     : Each<Int128>(value_at);
  }

  Vector Signed() const {
    if (field_.width == 1) return Integers<int8_t>();
    if (field_.width == 2) return Integers<int16_t>();
    if (field_.width == 4) return Integers<int32_t>();
    if (field_.width == 8) return Integers<int64_t>();
    if (field_.width == 16) return Integers<Int128>();
    return Checked([&](size_t at) {
      const auto low = Load<Int128>(Buffer(1), 2 * at);
      Require(Load<Int128>(Buffer(1), 2 * at + 1) == low >> 127, "a decimal has too many digits");
      return low;
    });
  }

  Vector Unsigned() const {
    if (field_.width == 1) return Integers<uint8_t>();
    if (field_.width == 2) return Integers<uint16_t>();
    return field_.width == 4 ? Integers<uint32_t>() : Integers<uint64_t>();
  }

  Vector Floats() const {
    const char* const values = Buffer(1);
    if (field_.width == 8) return Each<double>([=](size_t at) { return Load<double>(values, at); });
    if (field_.width == 4) return Each<double>([=](size_t at) { return Load<float>(values, at); });
    return Each<double>([=](size_t at) { return FromHalfFloat(Load<uint16_t>(values, at)); });
  }

  static Int128 Packed(int32_t months, int32_t days, Int128 micros) {
    const std::optional<Int128> packed = PackInterval(months, days, micros);
    if (!packed) Fail(ErrorCode::kData, "a value is out of range for INTERVAL");
    return *packed;
  }

  Vector Intervals() const {
    return Each<Int128>([&](size_t at) {
      const char* const value = Buffer(1) + at * field_.width;
      const auto part = [&](size_t i) { return Load<int32_t>(value, i); };
      if (field_.layout == ArrowField::Layout::kMonths) return Packed(part(0), 0, 0);
      if (field_.width == 8) return Packed(0, part(0), Int128{part(1)} * 1000);
      return Packed(part(0), part(1), Load<int64_t>(value, 1) / 1000);
    });
  }

  Vector Uuids() const {
    return Each<Int128>([&](size_t at) { return UuidFromBytes(Buffer(1) + kUuidBytes * at); });
  }

  std::string_view BytesAt(size_t at) const {
    constexpr int32_t kLongestInline = 12;
    if (field_.layout != ArrowField::Layout::kByteViews) {
      const auto [begin, end] = SpanAt(at);
      if (begin == end) return {};
      return {Buffer(field_.layout == ArrowField::Layout::kBytes ? 2 : 1) + begin, end - begin};
    }
    const char* const view = Buffer(1) + 16 * at;
    const auto size = Load<int32_t>(view, 0);
    Require(size >= 0, "a string has a negative length");
    if (size <= kLongestInline) return {view + 4, static_cast<size_t>(size)};
    return {Buffer(2 + int64_t{Load<int32_t>(view, 2)}) + Load<int32_t>(view, 3),
            static_cast<size_t>(size)};
  }

  Vector Strings() const {
    const Type type = field_.type;
    Vector out = Each<std::string_view>([&](size_t at) {
      const std::string_view bytes = BytesAt(at);
      Require(type == TypeId::kBlob || IsValidUtf8(bytes), "a string is not UTF-8");
      Require(type != TypeId::kJson || IsValidJson(bytes), "a value is not valid JSON");
      return bytes;
    });
    out.arena().Retain(batch_.array_);
    return out;
  }

  // Of the elements of all the rows.
  Span ElementSpan() const {
    Span all{SIZE_MAX, 0};
    for (size_t at = start_; at < start_ + count_; ++at) {
      const Span one = SpanAt(at);
      if (one.begin < one.end) all = {std::min(all.begin, one.begin), std::max(all.end, one.end)};
    }
    return {std::min(all.begin, all.end), all.end};
  }

  Vector Lists() const {
    const Span all = ElementSpan();
    const Vector elements = Child(0, all.begin, all.end - all.begin).Read();
    ListWriter list;
    return EachText([&](size_t at, std::string& bytes) {
      list.Clear();
      for (auto [i, end] = SpanAt(at); i < end; ++i) list.AddRow(elements, i - all.begin);
      bytes = list.bytes();
    });
  }

  Vector Structs() const {
    std::vector<Vector> members;
    for (size_t i = 0; i < field_.children.size(); ++i) {
      members.push_back(Child(i, start_, count_).Read());
    }
    return EachText([&](size_t at, std::string& json) {
      json += '{';
      for (size_t i = 0; i < members.size(); ++i) {
        if (i > 0) json += ',';
        AppendJsonString(field_.children[i].name, json);
        AppendJsonValue(members[i], at - start_, json += ':');
      }
      json += '}';
    });
  }

  Vector Maps() const {
    const Span all = ElementSpan();
    const Slice entries = Child(0, all.begin, all.end - all.begin);
    const Vector keys = entries.Child(0, entries.start_, entries.count_).Read();
    const Vector values = entries.Child(1, entries.start_, entries.count_).Read();
    return EachText([&](size_t at, std::string& json) {
      json += '{';
      for (auto [i, end] = SpanAt(at); i < end; ++i) {
        if (json.size() > 1) json += ',';
        AppendJsonString(keys.Get(i - all.begin).ToString(), json);
        AppendJsonValue(values, i - all.begin, json += ':');
      }
      json += '}';
    });
  }

  std::shared_ptr<const Vector> Whole(const ArrowField& field, const ArrowArray& array) const {
    const MutexLock lock(batch_.mutex_);
    std::shared_ptr<const Vector>& whole = batch_.dictionaries_[&array];
    if (whole == nullptr) {
      Require(array.length < UINT32_MAX, "a dictionary is too large");
      VectorBuilder values(field.type);
      values.Append(Slice(batch_, field, array, 0, array.length).Read());
      values.AddNull();
      whole = std::make_shared<const Vector>(values.Finish());
    }
    return whole;
  }

  Vector Runs() const {
    const std::shared_ptr<const Vector> ends = Whole(field_.children[0], ChildArray(0));
    Vector out = Vector::Dictionary(Whole(field_.children[1], ChildArray(1)), count_);
    const std::span run_ends(ends->values<int64_t>(),
                             std::min(ends->size(), out.dictionary()->size()) - 1);
    auto run = std::ranges::upper_bound(run_ends, static_cast<int64_t>(start_));
    for (size_t row = 0; row < count_; ++row) {
      while (run != run_ends.end() && *run <= static_cast<int64_t>(start_ + row)) ++run;
      Require(run != run_ends.end(), "the runs end too early");
      out.mutable_codes()[row] = static_cast<uint32_t>(run - run_ends.begin());
    }
    return out;
  }

  Vector Dictionary() const {
    Require(array_.dictionary != nullptr, "the dictionary is missing");
    const Vector indexes =
        Slice(batch_, field_.children[0], array_, start_ - array_.offset, count_).Read();
    Vector out = Vector::Dictionary(Whole(field_.children[1], *array_.dictionary), count_);
    const size_t null_code = out.dictionary()->size() - 1;
    const bool is_wide = indexes.type() == TypeId::kUBigInt;
    for (size_t row = 0; row < count_; ++row) {
      const auto code =
          static_cast<size_t>(is_wide ? indexes.At<Int128>(row) : indexes.At<int64_t>(row));
      const bool is_null = indexes.IsNull(row);
      Require(is_null || code < null_code, "an index is outside its dictionary");
      out.mutable_codes()[row] = static_cast<uint32_t>(is_null ? null_code : code);
    }
    return out;
  }

  ImportedBatch& batch_;
  const ArrowField& field_;
  const ArrowArray& array_;
  const size_t start_;
  const size_t count_;
};

ImportedBatch::ImportedBatch(ArrowOwner<ArrowArray> array, size_t columns)
    : array_(std::make_shared<ArrowOwner<ArrowArray>>(std::move(array))) {
  const ArrowArray& batch = **array_;
  if (batch.n_children != static_cast<int64_t>(columns) || batch.length < 0 ||
      batch.null_count > 0) {
    Fail(ErrorCode::kInvalid,
         "an Arrow batch does not match its schema, or has rows that are null");
  }
}

Vector ImportedBatch::Read(const ArrowField& field, size_t column, size_t first, size_t count) {
  if (field.error) throw Error(*field.error);
  const ArrowArray& batch = **array_;
  return NamingColumnIn(field.name, [&] {
    return Slice(*this, field, *batch.children[column], batch.offset + first, count).Read();
  });
}

}  // namespace quern::internal
