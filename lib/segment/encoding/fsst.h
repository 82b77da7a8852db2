// FSST (Boncz, Neumann and Leis): compresses strings so that each can be decompressed by itself.
// Each byte of a compressed string stands for a symbol of one to eight bytes, or escapes the next.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace quern::internal {

class SymbolTable {
 public:
  static constexpr uint8_t kEscape = 255;
  static constexpr size_t kLongestSymbol = 8;

  struct Symbol {
    uint64_t bytes = 0;  // Little-endian, with zeros after `length`.
    uint8_t length = 0;

    friend auto operator<=>(const Symbol&, const Symbol&) = default;
  };

  SymbolTable() = default;
  // Reads all of `in`, which Serialize wrote.
  explicit SymbolTable(ByteReader in);
  std::string Serialize() const;

  size_t size() const { return size_; }
  Symbol operator[](size_t code) const { return {bytes_[code], lengths_[code]}; }
  // It must have fewer than kEscape symbols.
  void Add(Symbol symbol);

  // Returns the bytes written. `out` has room for kLongestSymbol bytes for each one compressed.
  size_t Decompress(std::string_view compressed, char* out) const;
  // The same for many strings that lie end to end, which spares each the end of a loop. It sets
  // starts[i] to where compressed[i] begins in `out`, for i up to and with compressed.size().
  size_t Decompress(std::string_view compressed, char* out, uint32_t* starts) const;

 private:
  template <typename NoteStart>
  size_t Expand(std::string_view compressed, char* out, NoteStart note_start) const;

  std::array<uint64_t, 256> bytes_{};
  std::array<uint8_t, 256> lengths_{};
  size_t size_ = 0;
};

// For one thread.
class FsstEncoder {
 public:
  // Finds the symbols that compress strings like these best.
  explicit FsstEncoder(std::span<const std::string_view> sample);

  const SymbolTable& symbols() const { return symbols_; }

  // Valid until the next call.
  std::string_view Compress(std::string_view text);

 private:
  // A symbol's code and length. An escaped byte has the code kEscape and the length 1.
  struct Match {
    uint8_t code;
    uint8_t length;
  };
  // A symbol of three bytes or more. An empty entry matches nothing.
  struct LongSymbol {
    uint64_t bytes = 1;
    uint64_t mask = 0;
    Match match = {};
  };

  // Takes as many of the first `candidates` as it can.
  void Install(std::span<const SymbolTable::Symbol> candidates);
  // Calls visit(match, first byte) for each symbol that the text is cut into, the longest first.
  template <typename Visit>
  void Parse(std::string_view text, Visit visit);
  // The symbols, their first bytes and, if `with_pairs`, their pairs, by the bytes that they cover.
  std::vector<SymbolTable::Symbol> RankCandidates(std::span<const std::string_view> sample,
                                                  bool with_pairs);

  SymbolTable symbols_;
  std::vector<LongSymbol> by_hash_;  // By the hash of the first three bytes; one symbol a slot.
  std::vector<Match> by_two_bytes_;
  std::array<Match, 256> by_byte_;
  std::string padded_;
  std::string compressed_;
};

}  // namespace quern::internal
