// A flat vector that grows.
#pragma once

#include "column/vector.h"

namespace quern::internal {

// Strings are copied, so the result keeps nothing else alive.
class VectorBuilder {
 public:
  explicit VectorBuilder(Type type) : storage_(Vector::Adopt(type, 0, nullptr, nullptr, nullptr)) {}
  VectorBuilder(VectorBuilder&&) = default;
  VectorBuilder& operator=(VectorBuilder&&) = default;

  Type type() const { return storage_.type(); }
  size_t size() const { return size_; }
  bool IsNull(size_t row) const { return storage_.IsNull(row); }
  // Memory held.
  size_t Bytes() const { return storage_.size() * (WidthOf(type()) + 1) + string_bytes_; }

  void Reserve(size_t size) {
    if (size > storage_.size()) Grow(size);
  }

  // T is the physical type.
  template <typename T>
  void Add(T value) {
    Reserve(size_ + 1);
    storage_.mutable_values<T>()[size_++] = Keep(value);
  }
  void AddNull() {
    Reserve(size_ + 1);
    storage_.SetNull(size_++);
  }
  void AddDatum(const Datum& value);
  void Append(const Vector& from);
  void Append(const Vector& from, Rows rows);
  // The same, but it keeps the strings of `from` alive rather than copying them.
  void Borrow(const Vector& from, Rows rows);
  // Removes the rows from `size` on, which no View may include. The bytes of their strings are not
  // freed.
  void Truncate(size_t size) {
    if (storage_.nulls() != nullptr) std::fill_n(storage_.mutable_nulls() + size, size_ - size, 0);
    size_ = size;
  }

  // What has been added so far, from the row `first` on. It stays valid and unchanged as more is
  // added.
  Vector View(size_t first = 0) const { return storage_.Slice(first, size_ - first); }
  // As Vector::Lend: cheaper, but valid only until more is added.
  void Lend(size_t first, Vector& view) const { storage_.Lend(first, size_ - first, view); }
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
      return storage_.arena().Copy(value);
    }
    return value;
  }

  Vector storage_;
  size_t size_ = 0;
  size_t string_bytes_ = 0;
};

}  // namespace quern::internal
