#include "segment/encoding/dictionary_page.h"

#include "column/text.h"
#include "segment/encoding/zstd.h"

namespace quern::internal {

void WriteDictionaryPage(std::span<const std::string_view> entries, Compression compression,
                         FsstEncoder* fsst, ByteWriter& out) {
  if (compression == Compression::kZstd) {
    ByteWriter plain;
    WriteDictionaryPage(entries, Compression::kNone, nullptr, plain);
    out.Varint(plain.size());
    return out.Text(CompressZstd(plain.bytes()));
  }
  ByteWriter lengths;
  std::string bytes;
  bool are_equally_long = true;
  for (size_t i = 0; i < entries.size(); ++i) {
    // Prefetched, since the entries lie in memory in the order in which they were first seen, which
    // is seldom this one.
    const std::string_view ahead = entries[std::min(i + 8, entries.size() - 1)];
    __builtin_prefetch(ahead.data());
    __builtin_prefetch(ahead.data() + ahead.size());
    const std::string_view stored =
        compression == Compression::kFsst ? fsst->Compress(entries[i]) : entries[i];
    are_equally_long &= bytes.size() == i * stored.size();
    lengths.Varint(stored.size());
    bytes += stored;
  }
  out.Text(are_equally_long ? "" : std::string_view(lengths.bytes()));
  out.Text(bytes);
}

DictionaryPage ReadDictionaryPage(ByteReader& in, Compression compression, Arena& arena) {
  if (compression != Compression::kZstd) return {in.Text(), in.Text()};
  ByteReader plain(ReadZstd(in, in.Varint(), arena), "a segment's dictionary");
  return {plain.Text(), plain.Text()};
}

void EntryDecoder::Open(DictionaryPage page, size_t entries, size_t end) {
  bytes_ = page.bytes;
  offsets_.resize(std::max(offsets_.size(), end + 1));
  ByteReader lengths(page.lengths, file_);
  const size_t common_length = page.bytes.size() / entries;
  uint32_t* const offsets = offsets_.data();
  // Most lengths take one byte, and can then be added up with one check at the end.
  const std::string_view first_bytes = page.lengths.substr(0, end);
  if (first_bytes.size() == end && IsAscii(first_bytes)) {
    uint32_t offset = 0;
    for (size_t i = 0; i < end; ++i) offsets[i + 1] = offset += first_bytes[i];
    return lengths.Expect(offset <= page.bytes.size(), "a dictionary is malformed");
  }
  for (size_t i = 0, offset = 0; i < end; ++i) {
    const uint64_t length = page.lengths.empty() ? common_length : lengths.Varint();
    lengths.Expect(length <= page.bytes.size() - offset, "a dictionary is malformed");
    offsets[i + 1] = static_cast<uint32_t>(offset += length);
  }
}

void EntryDecoder::Decode(size_t from, size_t to, Arena& arena, std::string_view* out) {
  const uint32_t first = offsets_[from];
  std::string_view text = bytes_.substr(first, offsets_[to] - first);
  const auto copy_out = [&](auto start_of) {
    const char* copy = arena.Copy(text).data();
    for (size_t i = from; i < to; ++i) {
      *out++ = {copy + start_of(offsets_[i] - first), copy + start_of(offsets_[i + 1] - first)};
    }
  };
  if (symbols_ == nullptr) return copy_out(std::identity());

  expanded_.resize(std::max(expanded_.size(), SymbolTable::kLongestSymbol * text.size()));
  if (to - from == 1) {
    *out = arena.Copy({expanded_.data(), symbols_->Decompress(text, expanded_.data())});
    return;
  }
  starts_.resize(std::max(starts_.size(), text.size() + 1));
  text = {expanded_.data(), symbols_->Decompress(text, expanded_.data(), starts_.data())};
  copy_out([starts = starts_.data()](uint32_t offset) { return starts[offset]; });
}

void EntryDecoder::DecodeNumbers(size_t from, size_t to, size_t width, char* out) const {
  ByteReader numbers(bytes_.substr(offsets_[from]), file_);
  std::ranges::copy(numbers.Raw((to - from) * width), out);
}

}  // namespace quern::internal
