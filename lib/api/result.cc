#include "quern/result.hpp"

#include <utility>

#include "base/error.h"
#include "column/interval.h"
#include "column/list.h"
#include "column/text.h"
#include "session/host/result_data.h"

namespace quern {
namespace internal {
namespace {

// One value of a result that is not NULL, on its way to a C++ type.
class ResultCell {
 public:
  ResultCell(const ResultData& data, size_t row, size_t column)
      : values_(data.ColumnWithRow(row, column)), field_(data.schema()[column]), row_(row) {
    if (values_.IsNull(row)) Refuse("is NULL; ask IsNull first");
  }

  void Read(bool& out) const { out = Of<int64_t>(Is(TypeId::kBoolean), "bool") != 0; }
  void Read(int64_t& out) const { out = Integer<int64_t>("int64_t"); }
  void Read(uint64_t& out) const { out = Integer<uint64_t>("uint64_t"); }
  void Read(Date& out) const { out = Date(Date::duration(Of<int64_t>(Is(TypeId::kDate), "Date"))); }
  void Read(Timestamp& out) const {
    out = Timestamp(Timestamp::duration(Of<int64_t>(Is(TypeId::kTimestamp), "Timestamp")));
  }
  void Read(TimeOfDay& out) const {
    out = {std::chrono::microseconds(Of<int64_t>(Is(TypeId::kTime), "TimeOfDay"))};
  }
  void Read(quern::Interval& out) const {
    const auto [months, days, micros] =
        UnpackInterval(Of<Int128>(Is(TypeId::kInterval), "Interval"));
    out = {months, days, micros};
  }
  void Read(std::string_view& out) const {
    out = Of<std::string_view>(Is(TypeId::kVarchar) || Is(TypeId::kJson) || Is(TypeId::kBlob),
                               "string_view");
  }
  void Read(double& out) const {
    if (IsInteger(field_.type)) {
      out = static_cast<double>(values_.At<int64_t>(row_));
    } else if (Is(TypeId::kDecimal) || Is(TypeId::kUBigInt)) {
      // Going through text rounds once; dividing by the scale would round twice.
      out = ParseDouble(values_.Get(row_).ToString()).value_or(0);
    } else {
      out = Of<double>(IsFloat(field_.type), "double");
    }
  }

  Result Elements() const {
    const auto list = Of<std::string_view>(Is(TypeId::kList), "list");
    VectorBuilder elements(field_.type.element());
    const size_t count = AppendElements(list, elements);
    Batch batch = {{elements.Finish()}, count};
    return MakeResult({{field_.name, field_.type.element()}}, {&batch, 1});
  }

 private:
  bool Is(TypeId id) const { return field_.type.id() == id; }

  template <typename Physical>
  Physical Of(bool suits, std::string_view wanted) const {
    if (!suits) {
      Fail(ErrorCode::kInvalid, "the column ", Quoted(field_.name), " is ", field_.type,
           ", which is no ", wanted, "; cast it in SQL, or read it as text");
    }
    return values_.At<Physical>(row_);
  }

  template <typename T>
  T Integer(std::string_view wanted) const {
    const Int128 value = Is(TypeId::kUBigInt) ? values_.At<Int128>(row_)
                                              : Of<int64_t>(IsInteger(field_.type), wanted);
    if (value != static_cast<T>(value)) {
      Refuse(Concat("is ", values_.Get(row_), ", which does not fit ", wanted));
    }
    return static_cast<T>(value);
  }

  [[noreturn]] void Refuse(std::string_view reason) const {
    Fail(ErrorCode::kData, "row ", row_, " of the column ", Quoted(field_.name), " ", reason);
  }

  const Vector& values_;
  const Field& field_;
  size_t row_;
};

}  // namespace
}  // namespace internal

Result::Result(std::unique_ptr<internal::ResultData> data) : data_(std::move(data)) {}
Result::Result(Result&& other) noexcept = default;
Result& Result::operator=(Result&& other) noexcept = default;
Result::~Result() = default;

size_t Result::row_count() const { return data_->rows(); }
size_t Result::column_count() const { return data_->schema().size(); }

const std::string& Result::column_name(size_t column) const {
  data_->column(column);
  return data_->schema()[column].name;
}

Type Result::column_type(size_t column) const { return data_->column(column).type(); }

bool Result::is_write_report() const { return data_->is_write_report(); }

bool Result::IsNull(size_t row, size_t column) const {
  return data_->ColumnWithRow(row, column).IsNull(row);
}

template <typename T>
T Result::Get(size_t row, size_t column) const {
  T value;
  internal::ResultCell(*data_, row, column).Read(value);
  return value;
}

template bool Result::Get(size_t, size_t) const;
template int64_t Result::Get(size_t, size_t) const;
template uint64_t Result::Get(size_t, size_t) const;
template double Result::Get(size_t, size_t) const;
template std::string_view Result::Get(size_t, size_t) const;
template Date Result::Get(size_t, size_t) const;
template Timestamp Result::Get(size_t, size_t) const;
template TimeOfDay Result::Get(size_t, size_t) const;
template Interval Result::Get(size_t, size_t) const;

std::string_view Result::Text(size_t row, size_t column) const { return data_->Text(row, column); }

Result Result::Elements(size_t row, size_t column) const {
  return internal::ResultCell(*data_, row, column).Elements();
}

template <typename T>
std::span<const T> Result::Column(size_t column) const {
  const internal::Vector& values = data_->column(column);
  const bool is_held_so = internal::WithPhysical(
      values.type(), []<typename Held>(Held) { return std::is_same_v<Held, T>; });
  if (!is_held_so || values.type().id() == TypeId::kList) {
    internal::Fail(ErrorCode::kInvalid, "the column ", internal::Quoted(column_name(column)),
                   " is ", values.type(),
                   ", which is not held as such an array; cast it in SQL, or read it by value");
  }
  return {values.values<T>(), values.size()};
}

template std::span<const int64_t> Result::Column(size_t) const;
template std::span<const double> Result::Column(size_t) const;
template std::span<const std::string_view> Result::Column(size_t) const;

std::span<const uint8_t> Result::Nulls(size_t column) const {
  const internal::Vector& values = data_->column(column);
  return {values.nulls(), values.nulls() == nullptr ? 0 : values.size()};
}

std::string Result::ToString() const {
  std::string text;
  for (size_t row = 0; row < row_count(); ++row) {
    for (size_t column = 0; column < column_count(); ++column) {
      if (column > 0) text += '\t';
      internal::AppendText(data_->column(column), row, text);
    }
    text += '\n';
  }
  return text;
}

}  // namespace quern
