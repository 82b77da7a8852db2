// One page of a dictionary: the lengths of some entries, and then the entries end to end. A number
// is an entry of 8 or 16 bytes.
#pragma once

#include "segment/encoding/fsst.h"
#include "segment/footer.h"

namespace quern::internal {

// `fsst` is only for that compression.
void WriteDictionaryPage(std::span<const std::string_view> entries, Compression compression,
                         FsstEncoder* fsst, ByteWriter& out);

// A page in memory. Its entries can be read one at a time, so they may be under FSST but not zstd.
struct DictionaryPage {
  std::string_view lengths;  // Varints; none if the entries are equally long.
  std::string_view bytes;
};

// The result points into the input or, if that had to be decompressed, into `arena`.
DictionaryPage ReadDictionaryPage(ByteReader& in, Compression compression, Arena& arena);

// Copies entries out of pages. For one thread.
class EntryDecoder {
 public:
  // `symbols` is null unless the entries are under FSST. Errors name `file`. Both outlive it.
  EntryDecoder(const SymbolTable* symbols, std::string_view file)
      : symbols_(symbols), file_(file) {}

  // Turns to a page of `entries`, of which only those before `end` will be wanted.
  void Open(DictionaryPage page, size_t entries, size_t end);
  // Sets out[0], out[1], ... to the entries [from, to), which lie end to end in `arena`.
  void Decode(size_t from, size_t to, Arena& arena, std::string_view* out);
  // Copies those entries, which are numbers of `width` bytes, to `out`.
  void DecodeNumbers(size_t from, size_t to, size_t width, char* out) const;

 private:
  const SymbolTable* const symbols_;
  const std::string_view file_;
  std::string_view bytes_;
  std::vector<uint32_t> offsets_;  // Of the entries in `bytes_`, and of the end of the last.
  std::vector<char> expanded_;
  std::vector<uint32_t> starts_;
};

}  // namespace quern::internal
