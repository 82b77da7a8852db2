// For one block of a column of lists, the rows that have each element.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "segment/footer.h"
#include "simd/kernels.h"

namespace quern::internal {

// Like a RowIndex, it lives only in the cache. A list that many rows repeat is read and listed
// once, so the index grows with the dictionary and not with the lists written out.
class ElementIndex {
 public:
  // Row r has the list lists[lowest_code + codes[r]].
  ElementIndex(const Vector& lists, uint64_t lowest_code, simd::Codes codes, size_t rows);

  // Sets the bits of the rows that have `element`, which is as ListReader::encoded() gives it.
  void Mark(std::string_view element, uint64_t* mask) const;

  size_t bytes() const { return bytes_; }

 private:
  struct Holders {
    std::vector<uint16_t> first_rows;  // Of each list that has the element.
    std::vector<uint64_t> bitmap;      // Replaces `first_rows` if those are many.
  };

  void Mark(const Holders& holders, uint64_t* mask) const;

  std::unordered_map<std::string, Holders> holders_;
  std::vector<uint16_t> next_rows_;  // For each row the next with the same list, or 0.
  size_t bytes_ = 0;
};

}  // namespace quern::internal
