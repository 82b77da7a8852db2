#include "catalog/clock_record.h"

namespace quern::internal {
namespace {

// Small enough that sums of a few cannot overflow.
int64_t ReadClockValue(ByteReader& in) {
  constexpr int64_t kLimit = int64_t{1} << 60;
  const int64_t value = in.Signed();
  in.Expect(-kLimit < value && value < kLimit, "a reading of the clock is impossible");
  return value;
}

}  // namespace

void ClockRecord::Write(ByteWriter& out) const {
  out.Text(boot_id);
  out.Signed(uptime);
  out.Signed(confirmed);
  out.Varint(jumps.size());
  for (const Jump& jump : jumps) {
    out.Signed(jump.time);
    out.Signed(jump.age);
  }
}

ClockRecord ClockRecord::Read(ByteReader& in) {
  ClockRecord record = {std::string(in.Text()), ReadClockValue(in), ReadClockValue(in)};
  record.jumps.resize(in.Count());
  for (Jump& jump : record.jumps) jump = {ReadClockValue(in), ReadClockValue(in)};
  return record;
}

}  // namespace quern::internal
