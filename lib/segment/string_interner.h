// Gives each distinct string an id, counting from 0.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "base/bytes.h"
#include "simd/kernels.h"

namespace quern::internal {

// KeyTable does this for any key. A load does it for every string of every event, so here a short
// one is recognized from four words, without following a pointer or calling memcmp.
class StringInterner {
 public:
  StringInterner() : StringInterner(BestInstructionSet()) {}
  explicit StringInterner(InstructionSet set) : kernels_(&simd::KernelsFor(set)) {}

  void Intern(const std::string_view* strings, size_t count, uint32_t* ids);

  size_t size() const { return size_; }
  // By number. Valid for as long as the interner.
  std::string_view operator[](size_t id) const { return TextOf(At(id)); }
  void Prefetch(size_t id) const { __builtin_prefetch(&At(id)); }
  std::vector<std::string_view> Strings() const;
  size_t Bytes() const;

 private:
  // The tag is the string's hash. For a string that is too long to fit, the bytes hold a
  // string_view of it.
  using Entry = simd::PaddedText;

  static constexpr uint32_t kEmpty = 0xFFFF'FFFF;
  static constexpr size_t kPageEntries = 128;

  static bool IsLong(const Entry& entry) { return entry.size == Entry::kTooLong; }
  static std::string_view TextOf(const Entry& entry) {
    if (IsLong(entry)) return LoadUnaligned<std::string_view>(entry.bytes);
    return {entry.bytes, entry.size};
  }
  static bool HaveSameText(const Entry& a, const Entry& b);

  void Describe(std::span<const std::string_view> strings, Entry* entries) const;
  Entry& At(size_t id) const { return pages_[id / kPageEntries][id % kPageEntries]; }
  void FindAmongFew(std::span<const Entry> wanted, uint32_t* ids);
  void FindAmongMany(std::span<const Entry> wanted, uint32_t* ids);
  uint32_t Find(const Entry& wanted);
  void Add(const Entry& entry);
  void Reserve(size_t strings);

  const simd::Kernels* kernels_;
  // The low bits of a hash choose a slot. That holds a number in those bits, and the rest of the
  // hash above them.
  std::vector<uint32_t> slots_;
  std::vector<std::unique_ptr<Entry[]>> page_runs_;
  std::vector<Entry*> pages_;
  size_t size_ = 0;
  Arena long_strings_;
};

}  // namespace quern::internal
