// A set of row numbers, as a Roaring bitmap.
#pragma once

#include <memory>

#include "base/bytes.h"
#include "column/vector.h"

struct roaring_bitmap_s;

namespace quern::internal {

class RowSet {
 public:
  RowSet();
  RowSet(const RowSet& other);
  RowSet(RowSet&&) = default;
  RowSet& operator=(RowSet&&) = default;

  void Add(Rows rows);
  void Add(const RowSet& other);
  void Remove(const RowSet& other);
  bool Intersects(const RowSet& other) const;
  uint64_t size() const;

  // The members in [from, to), in order.
  std::vector<uint32_t> Members(uint32_t from, uint32_t to) const;

  // In Roaring's portable format, after its length. Verify a checksum before reading: Roaring
  // does not check what is inside a container.
  void Write(ByteWriter& out) const;
  static RowSet Read(ByteReader& in);

 private:
  struct Free {
    void operator()(roaring_bitmap_s* bitmap) const;
  };
  explicit RowSet(roaring_bitmap_s* bitmap);

  std::unique_ptr<roaring_bitmap_s, Free> bitmap_;
};

}  // namespace quern::internal
