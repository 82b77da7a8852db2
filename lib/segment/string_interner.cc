#include "segment/string_interner.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/hash.h"

namespace quern::internal {
namespace {

using simd::PaddedText;

constexpr size_t kStride = 128;
constexpr size_t kFewStrings = 1024;

// Loads the slot into the processor's cache. A prefetch would not do: of many in a row, a processor
// drops most.
void Touch(const volatile uint32_t& slot) { [[maybe_unused]] const uint32_t unused = slot; }

void SetLongText(PaddedText& entry, std::string_view text) {
  std::memcpy(entry.bytes, &text, sizeof(std::string_view));
}

uint64_t WordOf(const PaddedText& entry, size_t word) {
  return LoadUnaligned<uint64_t>(reinterpret_cast<const char*>(&entry) + 8 * word);
}

// For short strings this is equality. A long string's entry holds its address, so equal ones may
// differ here.
[[gnu::always_inline]] inline bool HaveSameWords(const PaddedText& a, const PaddedText& b) {
  const auto differences = [&](size_t word) { return WordOf(a, word) ^ WordOf(b, word); };
  return (differences(0) | differences(1) | differences(2) | differences(3)) == 0;
}

}  // namespace

[[gnu::always_inline]] inline bool StringInterner::HaveSameText(const Entry& a, const Entry& b) {
  return HaveSameWords(a, b) || (IsLong(a) && TextOf(a) == TextOf(b));
}

void StringInterner::Describe(std::span<const std::string_view> strings, Entry* entries) const {
  const bool all_fit = kernels_->pad_texts(strings.data(), strings.size(), entries);
  for (Entry& entry : std::span(entries, strings.size())) {
    const uint64_t first =
        FoldedProduct(WordOf(entry, 0) ^ 0xa0761d6478bd642f, WordOf(entry, 1) ^ 0xe7037ed1a0b428db);
    entry.tag = FoldedProduct((first + entry.size) ^ WordOf(entry, 2), 0x9e3779b97f4a7c15) >> 16;
  }
  for (size_t i = 0; !all_fit && i < strings.size(); ++i) {
    if (!IsLong(entries[i])) continue;
    SetLongText(entries[i], strings[i]);
    entries[i].tag = HashBytes(strings[i]) >> 32;
  }
}

[[gnu::always_inline]] inline void StringInterner::Add(const Entry& entry) {
  Entry& kept = At(size_++) = entry;
  if (IsLong(entry)) SetLongText(kept, long_strings_.Copy(TextOf(entry)));
}

uint32_t StringInterner::Find(const Entry& wanted) {
  const uint32_t id_bits = slots_.size() - 1;
  size_t at = wanted.tag & id_bits;
  for (; slots_[at] != kEmpty; at = (at + 1) & id_bits) {
    const uint32_t id = slots_[at] & id_bits;
    if ((slots_[at] ^ wanted.tag) <= id_bits && HaveSameText(wanted, At(id))) return id;
  }
  slots_[at] = (wanted.tag & ~id_bits) | size_;
  Add(wanted);
  return size_ - 1;
}

void StringInterner::FindAmongFew(std::span<const Entry> wanted, uint32_t* ids) {
  const uint32_t* const slots = slots_.data();
  const uint32_t id_bits = slots_.size() - 1;
  for (const Entry& entry : wanted) {
    const uint32_t slot = slots[entry.tag & id_bits];
    const bool is_at_home = slot != kEmpty && HaveSameWords(entry, At(slot & id_bits));
    *ids++ = is_at_home ? slot & id_bits : Find(entry);
  }
}

// Works in passes, so that cache misses overlap. A slot with the right hash is assumed to match,
// and verified in a later pass.
void StringInterner::FindAmongMany(std::span<const Entry> wanted, uint32_t* ids) {
  uint32_t* const slots = slots_.data();
  const uint32_t id_bits = slots_.size() - 1;
  for (const Entry& entry : wanted) Touch(slots[entry.tag & id_bits]);
  const auto known = static_cast<uint32_t>(size_);
  std::array<uint8_t, kStride> new_rows;
  std::array<uint8_t, kStride> matched_rows;
  uint32_t added = 0;
  for (uint32_t row = 0; row < wanted.size(); ++row) {
    const uint32_t high = wanted[row].tag & ~id_bits;
    size_t at = wanted[row].tag & id_bits;
    while (std::min(~slots[at], (slots[at] & ~id_bits) ^ high) != 0) at = (at + 1) & id_bits;
    const uint32_t is_new = slots[at] == kEmpty;
    ids[row] = (slots[at] &= high | (known + added) | (is_new - 1)) & id_bits;
    __builtin_prefetch(&At(ids[row]));
    new_rows[added] = matched_rows[row - added] = row;
    added += is_new;
  }
  for (const size_t row : std::span(new_rows).first(added)) Add(wanted[row]);
  for (const size_t row : std::span(matched_rows).first(wanted.size() - added)) {
    if (!HaveSameText(wanted[row], At(ids[row]))) ids[row] = Find(wanted[row]);
  }
}

void StringInterner::Intern(const std::string_view* strings, size_t count, uint32_t* ids) {
  std::array<Entry, kStride> entries;
  for (size_t first = 0; first < count; first += kStride) {
    const std::span wanted(entries.data(), std::min(kStride, count - first));
    Describe({strings + first, wanted.size()}, wanted.data());
    Reserve(size_ + wanted.size());
    size_ > kFewStrings ? FindAmongMany(wanted, ids + first) : FindAmongFew(wanted, ids + first);
  }
}

void StringInterner::Reserve(size_t strings) {
  while (pages_.size() * kPageEntries < strings) {
    const size_t pages = 1 + pages_.size() / 8;
    page_runs_.push_back(std::make_unique_for_overwrite<Entry[]>(pages * kPageEntries));
    for (size_t p = 0; p < pages; ++p) pages_.push_back(&page_runs_.back()[p * kPageEntries]);
  }
  // A small table is kept sparse, since a second probe is a mispredicted branch.
  const size_t needed = std::max(2 * strings, std::min<size_t>(8 * strings, 65536));
  if (needed <= slots_.size()) return;
  slots_.assign(std::max(std::bit_ceil(needed), 4 * slots_.size()), kEmpty);
  const uint32_t id_bits = slots_.size() - 1;
  for (size_t id = 0; id < size_; ++id) {
    __builtin_prefetch(&slots_[At(std::min(id + 16, size_ - 1)).tag & id_bits], 1);
    size_t at = At(id).tag & id_bits;
    while (slots_[at] != kEmpty) at = (at + 1) & id_bits;
    slots_[at] = (At(id).tag & ~id_bits) | id;
  }
}

std::vector<std::string_view> StringInterner::Strings() const {
  std::vector<std::string_view> strings(size_);
  for (size_t id = 0; id < size_; ++id) strings[id] = TextOf(At(id));
  return strings;
}

size_t StringInterner::Bytes() const {
  return slots_.size() * sizeof(uint32_t) + pages_.size() * kPageEntries * sizeof(Entry) +
         long_strings_.bytes();
}

}  // namespace quern::internal
