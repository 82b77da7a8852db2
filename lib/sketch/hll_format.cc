// HyperLogLog in Apache DataSketches' format. All of its forms are read; what is written is the
// compact HLL_4.
#include <cmath>

#include "sketch/hll.h"

namespace quern::internal {
namespace {

constexpr uint8_t kHllVersion = 1;
constexpr uint8_t kHllEmptyFlag = 4;
constexpr uint8_t kHllCompactFlag = 8;
// Tells readers to estimate from the registers, not from a total that depends on order.
constexpr uint8_t kHllOutOfOrderFlag = 16;

enum HllMode : uint8_t { kListMode, kSetMode, kRegisterMode };
enum HllWidth : uint8_t { kFourBits, kSixBits, kEightBits };
constexpr std::array<uint8_t, 3> kHllPreambleInts = {2, 3, 10};

// In HLL_4, this nibble sends the reader to a list of exceptions.
constexpr uint8_t kExceptionNibble = 15;

// What follows the header when there are registers.
struct RegisterSummary {
  double running_estimate;
  double low_inverse_sum;   // Of 2^-rank, over the registers below 32,
  double high_inverse_sum;  // and over the others.
  uint32_t at_least_rank;
  uint32_t exceptions;
};

using ByteLanes = uint8_t __attribute__((vector_size(16)));
using PairLanes = uint16_t __attribute__((vector_size(16)));
using HalfLanes = uint8_t __attribute__((vector_size(8)));

void RaiseLanes(uint8_t* registers, ByteLanes ranks) {
  const auto held = LoadUnaligned<ByteLanes>(registers);
  const ByteLanes raised = held > ranks ? held : ranks;
  std::memcpy(registers, &raised, sizeof(raised));
}

uint32_t OrOfLanes(ByteLanes lanes) {
  uint32_t all = 0;
  for (size_t i = 0; i < sizeof(lanes); ++i) all |= lanes[i];
  return all;
}

// log2 of the size of the table in which DataSketches would keep this many entries.
uint8_t LgTableFor(size_t entries, int least) {
  return static_cast<uint8_t>(std::max<int>(least, std::bit_width((4 * entries - 1) / 3)));
}

}  // namespace

struct Hll::Header {
  uint8_t preamble_ints;
  uint8_t version;
  SketchFamily family;
  uint8_t lg_k;
  uint8_t lg_table;
  uint8_t flags;
  uint8_t count_or_least_rank;
  uint8_t mode_and_width;

  uint8_t mode() const { return mode_and_width & 3; }
  uint8_t width() const { return mode_and_width >> 2; }

  static Header Read(SketchReader& in) {
    const auto header = in.Fixed<Header>();
    in.Expect(header.version == kHllVersion, "its version is unknown");
    in.Expect(header.lg_k >= kSizes.least && header.lg_k <= kSizes.most, "its lgK is out of range");
    in.Expect(header.mode() <= kRegisterMode && header.width() <= kEightBits &&
                  header.preamble_ints == kHllPreambleInts[header.mode()],
              "its mode is unknown");
    return header;
  }
};

Hll Hll::Read(std::string_view stored) {
  SketchReader in(stored, SketchFamily::kHll);
  Hll sketch(Header::Read(in).lg_k);
  sketch.Merge(stored);
  return sketch;
}

void Hll::Merge(std::string_view stored) {
  SketchReader in(stored, SketchFamily::kHll);
  const Header header = Header::Read(in);
  header.mode() == kRegisterMode ? MergeRegisters(header, in) : MergeCoupons(header, in);
  in.ExpectEnd();
}

void Hll::MergeCoupons(const Header& header, SketchReader& in) {
  const size_t count =
      header.mode() == kListMode ? header.count_or_least_rank : in.Fixed<uint32_t>();
  // The updatable form is the whole table, with 0 in its free slots.
  const bool compact = (header.flags & kHllCompactFlag) != 0;
  const auto slots = in.Array<uint32_t>(compact ? count : in.rest().size() / sizeof(uint32_t));
  if (count > 0) ShrinkTo(header.lg_k);
  if (registers_.empty()) coupons_.Reserve(std::min(slots.size(), MostCoupons()));
  size_t found = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    const uint32_t coupon = slots[i];
    if (coupon == 0) continue;
    in.Expect(coupon > kSlotMask, "a coupon has no rank");
    registers_.empty() ? AddCoupon(coupon) : Offer(coupon, coupon >> kSlotBits);
    ++found;
  }
  in.Expect(found == count, "its count of coupons is wrong");
}

void Hll::MergeRegisters(const Header& header, SketchReader& in) {
  const auto summary = in.Fixed<RegisterSummary>();
  const size_t count = size_t{1} << header.lg_k;
  in.Expect(in.rest().size() >= count / 2, "it ends early");
  ShrinkTo(header.lg_k);
  UseRegisters();
  if (header.width() == kFourBits) return MergeNibbles(header, summary.exceptions, in);

  if (header.width() == kSixBits) {
    const char* packed = in.Raw(count * 3 / 4 + 1).data();
    for (size_t slot = 0; slot < count; slot += 4, packed += 3) {
      const auto four = LoadUnaligned<uint32_t>(packed);
      for (size_t i = 0; i < 4; ++i) Offer(slot + i, four >> 6 * i & 63);
    }
    return;
  }
  const char* ranks = in.Raw(count).data();
  uint8_t* registers = registers_.data();
  const size_t mask = registers_.size() - 1;
  ByteLanes seen{};
  for (size_t slot = 0; slot < count; slot += sizeof(ByteLanes)) {
    const auto lanes = LoadUnaligned<ByteLanes>(ranks + slot);
    seen |= lanes;
    RaiseLanes(registers + (slot & mask), lanes & 63);
  }
  in.Expect(OrOfLanes(seen) < 64, "a register is out of range");
}

void Hll::MergeNibbles(const Header& header, size_t exceptions, SketchReader& in) {
  const size_t count = size_t{1} << header.lg_k;
  const uint8_t least = header.count_or_least_rank;
  const char* nibbles = in.Raw(count / 2).data();
  uint8_t* registers = registers_.data();
  const size_t mask = registers_.size() - 1;
  in.Expect(least < 64, "a register is out of range");
  ByteLanes seen{};
  // An exception's nibble is no more than its true rank, so it can be taken like any other.
  for (size_t slot = 0; slot < count; slot += sizeof(ByteLanes)) {
    const auto pairs =
        __builtin_convertvector(LoadUnaligned<HalfLanes>(nibbles + slot / 2), PairLanes);
    const ByteLanes lanes = std::bit_cast<ByteLanes>((pairs | pairs << 4) & 0x0F0F) + least;
    seen |= lanes;
    RaiseLanes(registers + (slot & mask), lanes & 63);
  }
  in.Expect(OrOfLanes(seen) < 64, "a register is out of range");

  const auto table = in.Array<uint32_t>(in.rest().size() / sizeof(uint32_t));
  size_t found = 0;
  for (size_t i = 0; i < table.size(); ++i) {
    const uint32_t coupon = table[i];
    if (coupon == 0) continue;
    const size_t slot = coupon & kSlotMask;
    in.Expect(slot < count && (nibbles[slot / 2] >> 4 * (slot % 2) & 15) == kExceptionNibble,
              "an exception belongs to no register");
    Offer(slot, coupon >> kSlotBits);
    ++found;
  }
  in.Expect(found == exceptions, "its count of exceptions is wrong");
}

void Hll::Write(ByteWriter& out) const {
  registers_.empty() ? WriteCoupons(out) : WriteRegisters(out);
}

void Hll::WriteCoupons(ByteWriter& out) const {
  const size_t count = coupons_.size();
  const bool listed = count <= kMostListed;
  const HllMode mode = listed ? kListMode : kSetMode;
  out.Fixed(Header{
      .preamble_ints = kHllPreambleInts[mode],
      .version = kHllVersion,
      .family = SketchFamily::kHll,
      .lg_k = lg_k_,
      .lg_table = listed ? uint8_t{3} : LgTableFor(count, 5),
      .flags = static_cast<uint8_t>(kHllCompactFlag | (count == 0 ? kHllEmptyFlag : 0)),
      .count_or_least_rank = static_cast<uint8_t>(listed ? count : 0),
      .mode_and_width = mode,
  });
  if (!listed) out.Fixed(static_cast<uint32_t>(count));
  coupons_.WriteSorted(out);
}

void Hll::WriteRegisters(ByteWriter& out) const {
  const Histogram histogram = CountRegisters();
  uint8_t least = 0;
  while (histogram[least] == 0) ++least;
  RegisterSummary summary = {.running_estimate = EstimateFrom(histogram, registers_.size()),
                             .at_least_rank = histogram[least]};
  for (int rank = least; rank < 64; ++rank) {
    (rank < 32 ? summary.low_inverse_sum : summary.high_inverse_sum) +=
        histogram[rank] / static_cast<double>(uint64_t{1} << rank);
    if (rank - least >= kExceptionNibble) summary.exceptions += histogram[rank];
  }
  out.Fixed(Header{
      .preamble_ints = kHllPreambleInts[kRegisterMode],
      .version = kHllVersion,
      .family = SketchFamily::kHll,
      .lg_k = lg_k_,
      .lg_table = summary.exceptions == 0 ? uint8_t{0} : LgTableFor(summary.exceptions, 2),
      .flags = kHllCompactFlag | kHllOutOfOrderFlag,
      .count_or_least_rank = least,
      .mode_and_width = kRegisterMode,
  });
  out.Fixed(summary);

  char* nibbles = Extend(out, registers_.size() / 2);
  for (size_t slot = 0; slot < registers_.size(); slot += sizeof(ByteLanes)) {
    const ByteLanes above = LoadUnaligned<ByteLanes>(&registers_[slot]) - least;
    const ByteLanes most = ByteLanes{} + kExceptionNibble;
    const auto pairs = std::bit_cast<PairLanes>(above < most ? above : most);
    const auto packed = __builtin_convertvector(pairs | pairs >> 4, HalfLanes);
    std::memcpy(nibbles + slot / 2, &packed, sizeof(packed));
  }
  for (uint32_t slot = 0, left = summary.exceptions; left > 0; ++slot) {
    if (registers_[slot] - least < kExceptionNibble) continue;
    out.Fixed(uint32_t{registers_[slot]} << kSlotBits | slot);
    --left;
  }
}

}  // namespace quern::internal
