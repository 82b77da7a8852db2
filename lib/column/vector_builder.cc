#include "column/vector_builder.h"

#include <algorithm>
#include <cstring>
#include <functional>

namespace quern::internal {

void VectorBuilder::AddDatum(const Datum& value) {
  if (value.is_null()) return AddNull();
  WithPhysical(type(), [&]<typename T>(T) { Add(value.as<T>()); });
}

template <typename RowAt, typename Hold>
void VectorBuilder::AppendEach(const Vector& from, size_t count, RowAt row_at, Hold hold) {
  Reserve(size_ + count);
  WithPhysical(type(), [&]<typename T>(T) {
    T* out = storage_.mutable_values<T>() + size_;
    const T* values = from.values<T>();
    if (from.is_flat() && from.nulls() == nullptr) {
      for (size_t i = 0; i < count; ++i) out[i] = hold(values[row_at(i)]);
      return;
    }
    if (from.is_dictionary() && from.nulls() == nullptr) {
      const uint32_t* codes = from.codes();
      for (size_t i = 0; i < count; ++i) out[i] = hold(values[codes[row_at(i)]]);
      return;
    }
    const uint8_t* nulls = from.nulls();
    for (size_t i = 0; i < count; ++i) {
      const size_t index = from.Index(row_at(i));
      if (nulls != nullptr && nulls[index] != 0) {
        storage_.mutable_nulls()[size_ + i] = 1;
        out[i] = T{};
      } else {
        out[i] = hold(values[index]);
      }
    }
  });
  size_ += count;
}

void VectorBuilder::Append(const Vector& from) {
  AppendEach(
      from, from.size(), [](size_t i) { return i; }, [this](auto value) { return Keep(value); });
}

void VectorBuilder::Append(const Vector& from, Rows rows) {
  AppendEach(
      from, rows.size(), [rows](size_t i) { return rows[i]; },
      [this](auto value) { return Keep(value); });
}

void VectorBuilder::Borrow(const Vector& from, Rows rows) {
  AppendEach(
      from, rows.size(), [rows](size_t i) { return rows[i]; }, std::identity());
  if (PhysicalOf(type()) == Physical::kBytes && !rows.empty()) storage_.Retain(from);
}

Vector VectorBuilder::Finish() {
  Vector out = View();
  *this = VectorBuilder(type());
  return out;
}

void VectorBuilder::Grow(size_t least) {
  Vector larger = Vector::Flat(type(), std::max({least, 2 * storage_.size(), size_t{8}}));
  if (size_ > 0) {
    std::memcpy(larger.mutable_values<char>(), storage_.values<char>(), size_ * WidthOf(type()));
    if (storage_.nulls() != nullptr) std::memcpy(larger.mutable_nulls(), storage_.nulls(), size_);
    larger.Retain(storage_);
  }
  storage_ = std::move(larger);
}

}  // namespace quern::internal
