#include "segment/row_set.h"

#include <roaring/roaring.h>

#include <new>

namespace quern::internal {
namespace {

// Later releases of Roaring put its struct in a namespace, so row_set.h cannot declare it and holds
// a void*.
roaring_bitmap_t* AsRoaring(void* handle) { return static_cast<roaring_bitmap_t*>(handle); }
::roaring_bitmap_s* AsHandle(void* bitmap) { return static_cast<::roaring_bitmap_s*>(bitmap); }

}  // namespace

void RowSet::Free::operator()(::roaring_bitmap_s* bitmap) const {
  roaring_bitmap_free(AsRoaring(bitmap));
}

RowSet::RowSet(::roaring_bitmap_s* bitmap) : bitmap_(bitmap) {
  if (bitmap == nullptr) throw std::bad_alloc();
}

RowSet::RowSet() : RowSet(AsHandle(roaring_bitmap_create())) {}

RowSet::RowSet(const RowSet& other)
    : RowSet(AsHandle(roaring_bitmap_copy(AsRoaring(other.bitmap_.get())))) {}

void RowSet::Add(Rows rows) {
  roaring_bitmap_add_many(AsRoaring(bitmap_.get()), rows.size(), rows.data());
}

void RowSet::Add(const RowSet& other) {
  roaring_bitmap_or_inplace(AsRoaring(bitmap_.get()), AsRoaring(other.bitmap_.get()));
}

void RowSet::Remove(const RowSet& other) {
  roaring_bitmap_andnot_inplace(AsRoaring(bitmap_.get()), AsRoaring(other.bitmap_.get()));
}

bool RowSet::Intersects(const RowSet& other) const {
  return roaring_bitmap_intersect(AsRoaring(bitmap_.get()), AsRoaring(other.bitmap_.get()));
}

uint64_t RowSet::size() const { return roaring_bitmap_get_cardinality(AsRoaring(bitmap_.get())); }

std::vector<uint32_t> RowSet::Members(uint32_t from, uint32_t to) const {
  if (from >= to) return {};
  const RowSet span(AsHandle(roaring_bitmap_from_range(from, to, 1)));
  const RowSet common(
      AsHandle(roaring_bitmap_and(AsRoaring(bitmap_.get()), AsRoaring(span.bitmap_.get()))));
  std::vector<uint32_t> members(common.size());
  if (!members.empty())
    roaring_bitmap_to_uint32_array(AsRoaring(common.bitmap_.get()), members.data());
  return members;
}

void RowSet::Write(ByteWriter& out) const {
  const RowSet packed(*this);
  roaring_bitmap_run_optimize(AsRoaring(packed.bitmap_.get()));
  std::string bytes(roaring_bitmap_portable_size_in_bytes(AsRoaring(packed.bitmap_.get())), '\0');
  roaring_bitmap_portable_serialize(AsRoaring(packed.bitmap_.get()), bytes.data());
  out.Text(bytes);
}

RowSet RowSet::Read(ByteReader& in) {
  const std::string_view bytes = in.Text();
  // Sized first, because the reader prints when its input is cut short.
  in.Expect(!bytes.empty() && roaring_bitmap_portable_deserialize_size(
                                  bytes.data(), bytes.size()) == bytes.size(),
            "a bitmap is malformed");
  return RowSet(AsHandle(roaring_bitmap_portable_deserialize_safe(bytes.data(), bytes.size())));
}

}  // namespace quern::internal
