#include "segment/key_group.h"

#include <limits>

#include "base/time_sets.h"

namespace quern::internal {
namespace {

constexpr std::string_view kKeySegmentMagic = "QKEY";
constexpr uint64_t kWholeSecond = 1'000'000;
constexpr uint64_t kWholeMillisecond = 1'000;

class NumberRange {
 public:
  void Add(int64_t number) {
    least_ = std::min(least_, number);
    greatest_ = std::max(greatest_, number);
  }

  TimeSpan span() const { return {least_, greatest_ + 1}; }

  // Every number is a multiple of `step`.
  KeyNumbers Encoding(uint64_t step) const {
    const uint64_t top = LengthOf({least_, greatest_}) / step;
    return {least_, step, static_cast<uint8_t>(CeilDiv(std::bit_width(top), 8))};
  }

 private:
  int64_t least_ = std::numeric_limits<int64_t>::max();
  int64_t greatest_ = std::numeric_limits<int64_t>::min();
};

// Writes 8 bytes, and returns where the next field starts.
char* PutKeyNumber(int64_t number, const KeyNumbers& encoding, char* out) {
  uint64_t code = LengthOf({encoding.base, number});
  // Dividing by a constant is a multiplication.
  if (encoding.step == kWholeSecond) code /= kWholeSecond;
  if (encoding.step == kWholeMillisecond) code /= kWholeMillisecond;
  std::memcpy(out, &code, sizeof(code));
  return out + encoding.width;
}

char* PutKeyLength(uint32_t length, char* out) {
  for (; length >= 0x80; length >>= 7) *out++ = static_cast<char>(length | 0x80);
  *out++ = static_cast<char>(length);
  return out;
}

// Chooses the encodings, and sets the size of `bytes` to an upper bound.
EncodedKeyGroup PlanKeyGroup(std::span<const KeyEntry> entries) {
  constexpr size_t kLongestLength = 5;
  NumberRange times;
  NumberRange versions;
  uint64_t time_step = kWholeSecond;
  size_t key_bytes = 0;
  bool has_one_length = true;
  for (const KeyEntry& entry : entries) {
    times.Add(entry.time);
    versions.Add(entry.version);
    if (time_step > 1 && entry.time % int64_t{kWholeSecond} != 0) {
      time_step = entry.time % int64_t{kWholeMillisecond} == 0 ? kWholeMillisecond : 1;
    }
    key_bytes += entry.size;
    has_one_length &= entry.size == entries.front().size;
  }
  EncodedKeyGroup encoded = {.time = times.span()};
  KeyGroup& group = encoded.group;
  group.low = entries.front().hash;
  group.high = entries.back().hash;
  group.entries = static_cast<uint32_t>(entries.size());
  group.key_bytes = has_one_length ? entries.front().size : 0;
  group.times = times.Encoding(time_step);
  group.versions = versions.Encoding(1);
  const size_t other_bytes =
      group.times.width + group.versions.width + (group.key_bytes > 0 ? 0 : kLongestLength);
  encoded.bytes.resize(group.head_bytes() + key_bytes + entries.size() * other_bytes +
                       KeyGroup::kPadding);
  return encoded;
}

void FillKeyFilter(std::span<const KeyEntry> entries, const KeyGroup& group, char* out) {
  std::vector<KeyFilterBlock> filter(group.filter_blocks());
  const HashSlots block_of(group.low, group.high, filter.size());
  for (const KeyEntry& entry : entries) {
    filter[block_of(entry.hash)].Add(KeyFilterBlock::Of(entry.hash));
  }
  std::memcpy(out, filter.data(), group.filter_bytes());
}

void WriteKeyNumbers(const KeyNumbers& numbers, ByteWriter& out) {
  out.Signed(numbers.base);
  out.Varint(numbers.step);
  out.Fixed(numbers.width);
}

KeyNumbers ReadKeyNumbers(ByteReader& in) {
  const KeyNumbers numbers = {in.Signed(), in.Varint(), in.Fixed<uint8_t>()};
  in.Expect(numbers.width <= sizeof(int64_t), "a number is too wide");
  return numbers;
}

}  // namespace

EncodedKeyGroup EncodeKeyGroup(std::span<const KeyEntry> entries) {
  constexpr size_t kFetchAhead = 64;  // Sorting has left the keys' bytes where they were.
  EncodedKeyGroup encoded = PlanKeyGroup(entries);
  const KeyGroup plan = encoded.group;
  char* const head = encoded.bytes.data();
  FillKeyFilter(entries, plan, head);

  char* const pages = head + plan.head_bytes();
  char* out = pages;
  const HashSlots page_of(plan.low, plan.high, plan.page_count());
  uint32_t row = 0;
  for (size_t page = 0; page < plan.page_count(); ++page) {
    const char* const start = out;
    for (; row < plan.entries && page_of(entries[row].hash) == page; ++row) {
      if (row + kFetchAhead < plan.entries) __builtin_prefetch(entries[row + kFetchAhead].bytes);
      const KeyEntry& entry = entries[row];
      if (plan.key_bytes == 0) out = PutKeyLength(entry.size, out);
      out = CopyBytes(entry.key(), out) + entry.size;
      out = PutKeyNumber(entry.version, plan.versions, PutKeyNumber(entry.time, plan.times, out));
    }
    const KeyPage listed = {static_cast<uint32_t>(out - pages), row, Checksum({start, out})};
    std::memcpy(head + plan.filter_bytes() + page * sizeof(KeyPage), &listed, sizeof(KeyPage));
  }
  encoded.group.head.checksum = Checksum({head, pages});
  encoded.group.pages.size = out - pages;
  encoded.group.pages.checksum = Checksum({pages, out});
  encoded.bytes.resize(out - head);
  return encoded;
}

std::string KeySegmentHeader() {
  ByteWriter out;
  out.Raw(kKeySegmentMagic);
  out.Fixed(kSegmentVersion);
  return std::move(out.bytes());
}

std::string WriteKeyFooter(std::span<const KeyGroup> groups) {
  ByteWriter out;
  out.Raw(KeySegmentHeader());
  out.Varint(groups.size());
  for (const KeyGroup& group : groups) {
    out.Fixed(group.low);
    out.Fixed(group.high);
    out.Varint(group.entries);
    out.Varint(group.key_bytes);
    WriteKeyNumbers(group.times, out);
    WriteKeyNumbers(group.versions, out);
    out.Fixed(group.head.checksum);
    out.Varint(group.pages.size);
    out.Fixed(group.pages.checksum);
  }
  return std::move(out.bytes());
}

std::vector<KeyGroup> ReadKeyFooter(ByteReader in, const SegmentInfo& info) {
  const std::string header = KeySegmentHeader();
  in.Expect(in.Raw(header.size()) == header, "it is not a key segment");
  std::vector<KeyGroup> groups(in.Count());
  uint64_t offset = header.size();
  uint64_t rows = 0;
  for (KeyGroup& group : groups) {
    group.low = in.Fixed<uint64_t>();
    group.high = in.Fixed<uint64_t>();
    in.Expect(group.low <= group.high && (rows == 0 || (&group)[-1].high < group.low),
              "its groups are out of order");
    group.entries = static_cast<uint32_t>(in.Varint());
    group.key_bytes = static_cast<uint32_t>(in.Varint());
    group.times = ReadKeyNumbers(in);
    group.versions = ReadKeyNumbers(in);
    group.first_row = static_cast<uint32_t>(rows);
    group.head = {offset, group.head_bytes(), in.Fixed<uint64_t>()};
    group.pages = {offset + group.head.size, in.Varint(), in.Fixed<uint64_t>()};
    rows += group.entries;
    offset = group.pages.offset + group.pages.size;
    in.Expect(group.entries > 0 && group.entries <= group.pages.size && rows <= kMaxSegmentRows &&
                  group.pages.size <= info.file_bytes && offset <= info.file_bytes,
              "a group is impossible");
  }
  in.Expect(rows == info.rows && offset == info.file_bytes - info.footer_bytes,
            "its groups do not add up");
  return groups;
}

}  // namespace quern::internal
