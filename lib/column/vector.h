// A column of values on its way through a query.
#pragma once

#include <memory>
#include <span>

#include "base/arena.h"
#include "column/datum.h"

namespace quern::internal {

// Positions of rows in a vector or batch.
using Rows = std::span<const uint32_t>;

// Copies are cheap and share memory, so only whoever made a vector writes to it, before passing it
// on. T is always the physical type (physical.h). The value under a NULL means nothing, but it is
// initialized and safe to read.
class Vector {
 public:
  enum class Form : uint8_t {
    kFlat,        // One value for each row.
    kConstant,    // One value for all rows.
    kDictionary,  // For each row a code: a position in a flat vector, which may repeat values.
  };

  Vector() = default;
  // With uninitialized values and no NULLs.
  static Vector Flat(Type type, size_t size);
  static Vector Constant(const Datum& value, size_t size);
  // With uninitialized codes. Batches that share a dictionary share its address, which lets work
  // on it be done once.
  static Vector Dictionary(std::shared_ptr<const Vector> dictionary, size_t size);
  // A flat vector over existing memory. `nulls` and `arena` may be null.
  static Vector Adopt(Type type, size_t size, std::shared_ptr<void> values,
                      std::shared_ptr<uint8_t[]> nulls, std::shared_ptr<Arena> arena);

  Type type() const { return type_; }
  Form form() const { return form_; }
  size_t size() const { return size_; }
  bool is_flat() const { return form_ == Form::kFlat; }
  bool is_constant() const { return form_ == Form::kConstant; }
  bool is_dictionary() const { return form_ == Form::kDictionary; }

  // In any form, row r has values<T>()[Index(r)], and is NULL if nulls() && nulls()[Index(r)].
  size_t Index(size_t row) const { return is_flat() ? row : is_constant() ? 0 : codes()[row]; }
  template <typename T>
  const T* values() const {
    return static_cast<const T*>(holder().data_.get());
  }
  // Bytes of 0 or 1; null if no value is NULL.
  const uint8_t* nulls() const { return holder().nulls_.get(); }
  const uint32_t* codes() const { return static_cast<const uint32_t*>(data_.get()); }
  const std::shared_ptr<const Vector>& dictionary() const { return dictionary_; }

  template <typename T>
  T At(size_t row) const {
    return values<T>()[Index(row)];
  }
  bool IsNull(size_t row) const { return nulls() != nullptr && nulls()[Index(row)] != 0; }
  Datum Get(size_t row) const;

  // Writing to a new flat vector, or the codes of a new dictionary vector.
  template <typename T>
  T* mutable_values() {
    return static_cast<T*>(data_.get());
  }
  uint32_t* mutable_codes() { return static_cast<uint32_t*>(data_.get()); }
  // All 0 when first asked for.
  uint8_t* mutable_nulls();
  // Also zeroes the value.
  void SetNull(size_t row);
  // Owns the bytes that this vector's strings point to.
  Arena& arena() { return arena_ != nullptr ? *arena_ : *(arena_ = std::make_shared<Arena>()); }
  // Allows this vector's strings to point into those of `other`.
  void Retain(const Vector& other);

  Vector Flatten() const;
  // These two keep the form.
  Vector Take(Rows rows) const;
  Vector Slice(size_t first, size_t count) const;
  // Makes `view` a slice of this flat vector that does not keep its memory alive, which avoids
  // reference counting. `view` must not own memory beforehand.
  void Lend(size_t first, size_t count, Vector& view) const;
  // A constant vector of `size` times the value in `row`.
  Vector Repeat(size_t row, size_t size) const;
  // The same memory, as another type with the same physical type.
  Vector As(Type type) const;

  // Roughly the memory that a flat copy, or the codes, would take.
  size_t Bytes() const;

 private:
  const Vector& holder() const { return is_dictionary() ? *dictionary_ : *this; }

  Type type_;
  Form form_ = Form::kFlat;
  size_t size_ = 0;
  std::shared_ptr<void> data_;
  std::shared_ptr<uint8_t[]> nulls_;
  std::shared_ptr<Arena> arena_;
  std::shared_ptr<const Vector> dictionary_;
};

// Sets hashes[r] to the hash of row r or, with `combine`, mixes it into what is there.
void HashRows(const Vector& vector, bool combine, uint64_t* hashes);

// Of two vectors of one type. NULL equals NULL, and is greatest.
int CompareRows(const Vector& a, size_t row_a, const Vector& b, size_t row_b);

}  // namespace quern::internal
