// A list is one byte string. Equal lists have equal bytes, and the bytes order as the lists do, so
// storing, hashing and sorting need not know about lists. Each element is the byte 2 for NULL, or
// the byte 1 and then:
//
//   int64_t, Int128   big-endian, with the sign bit flipped
//   double            its OrderedBits likewise; -0.0 becomes 0.0
//   bytes and lists   the bytes with 255 put after each 0, and then 0, 1
#pragma once

#include <string>
#include <string_view>

#include "column/vector_builder.h"

namespace quern::internal {

class ListWriter {
 public:
  // By the physical type of the elements. An inner list is added as its bytes.
  void Add(int64_t value);
  void Add(Int128 value);
  void Add(double value);
  void Add(std::string_view value);
  void AddNull();
  void AddDatum(const Datum& value);
  void AddRow(const Vector& from, size_t row);
  // Elements as ListReader::encoded() gives them, or all those of a list.
  void AddEncoded(std::string_view elements) { bytes_ += elements; }

  // The list so far; valid until the next change.
  std::string_view bytes() const { return bytes_; }
  void Clear() { bytes_.clear(); }

 private:
  std::string bytes_;
};

// for (ListReader reader(list, element); reader.Next();) { ... }
class ListReader {
 public:
  ListReader(std::string_view list, Type element) : rest_(list), physical_(PhysicalOf(element)) {}

  // Moves to the first or next element. Throws kCorrupt if the bytes are not a list.
  bool Next();

  bool is_null() const { return encoded_.size() == 1; }
  // Not NULL. T is the physical type; a view is valid until the next call.
  template <typename T>
  T Get() {
    T value;
    Decode(value);
    return value;
  }
  // The element as a list of one.
  std::string_view encoded() const { return encoded_; }
  void AddTo(VectorBuilder& out);

 private:
  void Decode(int64_t& value) const;
  void Decode(Int128& value) const;
  void Decode(double& value) const;
  void Decode(std::string_view& value);

  std::string_view rest_;
  std::string_view encoded_;
  Physical physical_;
  std::string unescaped_;
};

size_t ListSize(std::string_view list, Type element);

// Adds the elements to a builder of their type, and returns how many there were.
size_t AppendElements(std::string_view list, VectorBuilder& out);

}  // namespace quern::internal
