// A flat vector that grows.
#pragma once

#include "column/vector.h"

namespace quern::internal {

// Strings are copied, so the result keeps nothing else alive.
class VectorBuilder {
 public:
  explicit VectorBuilder(Type type) : room_(Vector::Adopt(type, 0, nullptr, nullptr, nullptr)) {}
  VectorBuilder(VectorBuilder&&) = default;
  VectorBuilder& operator=(VectorBuilder&&) = default;

  Type type() const { return room_.type(); }
  size_t size() const { return size_; }
  bool IsNull(size_t row) const { return room_.IsNull(row); }
  // Memory held.
  size_t Bytes() const { return room_.size() * (WidthOf(type()) + 1) + string_bytes_; }

  void Reserve(size_t size) {
    if (size > room_.size()) Grow(size);
  }

  // T is the physical type.
  template <typename T>
  void Add(T value) {
    Reserve(size_ + 1);
    room_.mutable_values<T>()[size_++] = Keep(value);
  }
  void AddNull() {
    Reserve(size_ + 1);
    room_.SetNull(size_++);
  }
  void AddDatum(const Datum& value);
  void Append(const Vector& from);
  void Append(const Vector& from, Rows rows);
  // The same, but it keeps the strings of `from` alive rather than copying them.
  void Borrow(const Vector& from, Rows rows);
  // Takes back the rows from `size` on, which no View has. Their strings stay behind.
  void Truncate(size_t size) {
    if (room_.nulls() != nullptr) std::fill_n(room_.mutable_nulls() + size, size_ - size, 0);
    size_ = size;
  }

  // What has been added so far, from the row `first` on. It stays valid and unchanged as more is
  // added.
  Vector View(size_t first = 0) const { return room_.Slice(first, size_ - first); }
  // As Vector::Lend: cheaper, but valid only until more is added.
  void Lend(size_t first, Vector& view) const { room_.Lend(first, size_ - first, view); }
  // Returns View(), and starts anew.
  Vector Finish();

 private:
  void Grow(size_t least);
  template <typename RowAt, typename Hold>
  void AppendEach(const Vector& from, size_t count, RowAt row_at, Hold hold);

  template <typename T>
  T Keep(T value) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      string_bytes_ += value.size();
      return room_.arena().Copy(value);
    }
    return value;
  }

  Vector room_;
  size_t size_ = 0;
  size_t string_bytes_ = 0;
};

}  // namespace quern::internal
