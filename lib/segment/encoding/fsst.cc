#include "segment/encoding/fsst.h"

#include <algorithm>

#include "simd/packed_codes.h"

namespace quern::internal {
namespace {

using Symbol = SymbolTable::Symbol;

constexpr int kSymbolHashBits = 10;

size_t HashOfFirstThree(uint64_t bytes) {
  return static_cast<uint32_t>(bytes) * (0x9E37'79B1U << 8) >> (32 - kSymbolHashBits);
}

// Cut off at the longest length.
Symbol JoinSymbols(Symbol first, Symbol second) {
  return {first.bytes | second.bytes << 8 * first.length,
          static_cast<uint8_t>(
              std::min<size_t>(first.length + second.length, SymbolTable::kLongestSymbol))};
}

// Whether any of the word's bytes is the escape.
bool HasEscape(uint64_t word) {
  return ((~word - 0x0101'0101'0101'0101) & word & 0x8080'8080'8080'8080) != 0;
}

}  // namespace

SymbolTable::SymbolTable(ByteReader in) {
  while (in.remaining() > 0) {
    const std::string_view text = in.Text();
    in.Expect(!text.empty() && text.size() <= kLongestSymbol && size_ < kEscape,
              "a symbol table is malformed");
    Symbol symbol = {.length = static_cast<uint8_t>(text.size())};
    std::memcpy(&symbol.bytes, text.data(), text.size());
    Add(symbol);
  }
}

std::string SymbolTable::Serialize() const {
  ByteWriter out;
  for (size_t code = 0; code < size_; ++code) {
    out.Text({reinterpret_cast<const char*>(&bytes_[code]), lengths_[code]});
  }
  return std::move(out.bytes());
}

void SymbolTable::Add(Symbol symbol) {
  bytes_[size_] = symbol.bytes;
  lengths_[size_++] = symbol.length;
}

template <typename NoteStart>
size_t SymbolTable::Expand(std::string_view compressed, char* out, NoteStart note_start) const {
  const auto* codes = reinterpret_cast<const uint8_t*>(compressed.data());
  const uint64_t* const bytes = bytes_.data();
  const uint8_t* const lengths = lengths_.data();
  const size_t count = compressed.size();
  size_t size = 0;
  const auto expand = [&](size_t i, uint8_t code) {
    note_start(i, size);
    std::memcpy(out + size, bytes + code, kLongestSymbol);
    size += lengths[code];
  };
  for (size_t i = 0; i < count;) {
    if (i + 8 <= count && !HasEscape(LoadUnaligned<uint64_t>(codes + i))) {
#pragma GCC unroll 8
      for (size_t k = 0; k < 8; ++k) expand(i + k, codes[i + k]);
      i += 8;
      continue;
    }
    for (; i < count && codes[i] != kEscape; ++i) expand(i, codes[i]);
    if (i < count) note_start(i++, size);
    if (i < count) {
      note_start(i, size);
      out[size++] = static_cast<char>(codes[i++]);
    }
  }
  note_start(count, size);
  return size;
}

size_t SymbolTable::Decompress(std::string_view compressed, char* out) const {
  return Expand(compressed, out, [](size_t, size_t) {});
}

size_t SymbolTable::Decompress(std::string_view compressed, char* out, uint32_t* starts) const {
  return Expand(compressed, out,
                [starts](size_t i, size_t start) { starts[i] = static_cast<uint32_t>(start); });
}

FsstEncoder::FsstEncoder(std::span<const std::string_view> sample) {
  // A symbol's length can double in each round.
  constexpr int kRounds = 6;
  Install({});
  for (int round = 1; round <= kRounds; ++round) {
    Install(RankCandidates(sample, /*with_pairs=*/round < kRounds));
  }
}

void FsstEncoder::Install(std::span<const Symbol> candidates) {
  symbols_ = {};
  by_hash_.assign(size_t{1} << kSymbolHashBits, {});
  by_byte_.fill({SymbolTable::kEscape, 1});
  for (const Symbol symbol : candidates) {
    if (symbols_.size() == SymbolTable::kEscape) break;
    const Match match = {static_cast<uint8_t>(symbols_.size()), symbol.length};
    if (symbol.length == 1) by_byte_[symbol.bytes] = match;
    if (symbol.length >= 3) {
      LongSymbol& place = by_hash_[HashOfFirstThree(symbol.bytes)];
      if (place.mask != 0) continue;
      place = {symbol.bytes, simd::LowBits(8 * symbol.length), match};
    }
    symbols_.Add(symbol);
  }
  by_two_bytes_.clear();
  for (size_t second = 0; second < 256; ++second) {
    by_two_bytes_.insert(by_two_bytes_.end(), by_byte_.begin(), by_byte_.end());
  }
  for (size_t code = 0; code < symbols_.size(); ++code) {
    if (symbols_[code].length == 2) by_two_bytes_[symbols_[code].bytes] = {uint8_t(code), 2};
  }
}

template <typename Visit>
void FsstEncoder::Parse(std::string_view text, Visit visit) {
  padded_.resize(std::max(padded_.size(), text.size() + sizeof(uint64_t)));
  const char* next = CopyBytes(text, padded_.data());
  const LongSymbol* const by_hash = by_hash_.data();
  const Match* const by_two_bytes = by_two_bytes_.data();
  for (const char* const end = next + text.size(); next < end;) {
    const auto word = LoadUnaligned<uint64_t>(next);
    const LongSymbol& longer = by_hash[HashOfFirstThree(word)];
    const Match& shorter = by_two_bytes[word & 0xFFFF];
    Match match = *((word & longer.mask) == longer.bytes ? &longer.match : &shorter);
    if (match.length > end - next) [[unlikely]] {
      match = shorter.length <= end - next ? shorter : by_byte_[word & 0xFF];
    }
    visit(match, static_cast<uint8_t>(word));
    next += match.length;
  }
}

std::vector<Symbol> FsstEncoder::RankCandidates(std::span<const std::string_view> sample,
                                                bool with_pairs) {
  // A token is a symbol's code, or 256 more than a byte.
  constexpr size_t kTokens = 512;
  const auto symbol_of = [this](size_t token) {
    return token < 256 ? symbols_[token] : Symbol{token - 256, 1};
  };
  std::array<uint32_t, kTokens> counts{};
  std::vector<uint16_t> pair_counts(with_pairs ? kTokens * kTokens : 0);
  std::vector<uint32_t> pairs;
  for (const std::string_view text : sample) {
    size_t before = kTokens;
    const auto count = [&](size_t token) {
      ++counts[token];
      const size_t pair = before * kTokens + token;
      if (with_pairs && before < kTokens && pair_counts[pair]++ == 0) pairs.push_back(pair);
    };
    Parse(text, [&](Match match, uint8_t first) {
      const size_t token = match.length == 1 ? 256 + first : match.code;
      count(token);
      if (match.length > 1) count(256 + first);
      before = match.length == SymbolTable::kLongestSymbol ? kTokens : token;
    });
  }

  struct Candidate {
    Symbol symbol;
    uint64_t gain;
  };
  // Without a symbol, a single byte takes two and slows decompression.
  constexpr uint64_t kWeightOfByte = 8;
  constexpr uint32_t kFewestUses = 3;
  std::vector<Candidate> candidates;
  const auto propose = [&](Symbol symbol, uint64_t uses) {
    if (uses < kFewestUses) return;
    candidates.push_back({symbol, uses * (symbol.length == 1 ? kWeightOfByte : symbol.length)});
  };
  for (size_t token = 0; token < kTokens; ++token) propose(symbol_of(token), counts[token]);
  for (const uint32_t pair : pairs) {
    propose(JoinSymbols(symbol_of(pair / kTokens), symbol_of(pair % kTokens)), pair_counts[pair]);
  }

  // Several pairs may spell one symbol.
  std::ranges::sort(candidates, {}, &Candidate::symbol);
  for (size_t i = 1; i < candidates.size(); ++i) {
    if (candidates[i].symbol != candidates[i - 1].symbol) continue;
    candidates[i].gain += std::exchange(candidates[i - 1].gain, 0);
  }
  std::erase_if(candidates, [](const Candidate& candidate) { return candidate.gain == 0; });
  std::ranges::sort(candidates, [](const Candidate& a, const Candidate& b) {
    return a.gain != b.gain ? a.gain > b.gain : a.symbol < b.symbol;
  });
  std::vector<Symbol> ranked(candidates.size());
  std::ranges::transform(candidates, ranked.begin(), &Candidate::symbol);
  return ranked;
}

std::string_view FsstEncoder::Compress(std::string_view text) {
  compressed_.resize(std::max(compressed_.size(), 2 * text.size()));
  char* end = compressed_.data();
  Parse(text, [&end](Match match, uint8_t first) {
    end[0] = static_cast<char>(match.code);
    end[1] = static_cast<char>(first);
    end += match.code == SymbolTable::kEscape ? 2 : 1;
  });
  return {compressed_.data(), end};
}

}  // namespace quern::internal
