#include "base/time_grain.h"

#include <algorithm>

#include "base/bucket_edges.h"
#include "base/calendar.h"
#include "base/text.h"

namespace quern::internal {
namespace {

struct GrainUnit {
  std::string_view name;
  int64_t micros;
  int32_t months;
  int64_t origin;
};

constexpr int64_t StartOfYear(int64_t year) { return ToDays({year, 1, 1}) * kMicrosPerDay; }

constexpr GrainUnit kGrainUnits[] = {
    {"millennium", 0, 12'000, StartOfYear(2000)},
    {"century", 0, 1200, StartOfYear(2000)},
    {"decade", 0, 120, 0},
    {"year", 0, 12, 0},
    {"quarter", 0, 3, 0},
    {"month", 0, 1, 0},
    {"week", 7 * kMicrosPerDay, 0, 4 * kMicrosPerDay},
    {"day", kMicrosPerDay, 0, 0},
    {"hour", kMicrosPerHour, 0, 0},
    {"minute", kMicrosPerMinute, 0, 0},
    {"second", kMicrosPerSecond, 0, 0},
    {"millisecond", 1000, 0, 0},
    {"microsecond", 1, 0, 0},
};

constexpr std::pair<std::string_view, std::string_view> kUnitSpellings[] = {
    {"millennia", "millennium"},
    {"centuries", "century"},
    {"yr", "year"},
    {"y", "year"},
    {"mon", "month"},
    {"w", "week"},
    {"d", "day"},
    {"hr", "hour"},
    {"h", "hour"},
    {"min", "minute"},
    {"m", "minute"},
    {"sec", "second"},
    {"s", "second"},
    {"msec", "millisecond"},
    {"ms", "millisecond"},
    {"usec", "microsecond"},
    {"us", "microsecond"},
};

const GrainUnit* FindGrainUnit(std::string_view name) {
  for (const auto& [spelling, unit] : kUnitSpellings) {
    if (SameName(name, spelling)) name = unit;
  }
  for (const GrainUnit& unit : kGrainUnits) {
    if (SameName(name, unit.name)) return &unit;
  }
  return nullptr;
}

}  // namespace

std::optional<TimeGrain> TimeGrain::Named(std::string_view unit) {
  const GrainUnit* found = FindGrainUnit(unit);
  if (found == nullptr && unit.size() > 2 && (unit.back() | 0x20) == 's') {
    found = FindGrainUnit(unit.substr(0, unit.size() - 1));
  }
  if (found == nullptr) return std::nullopt;
  return TimeGrain{found->micros, found->months, found->origin};
}

int64_t TimeGrain::Floor(int64_t time) const {
  if (!IsValidTimestamp(time)) return time;
  return BucketEdges(*this).Floor(time);
}

int64_t TimeGrain::Ceil(int64_t time) const { return Floor(time) == time ? time : Next(time); }

int64_t TimeGrain::Next(int64_t time) const {
  if (time == kStartOfTime) return time;
  if (!IsValidTimestamp(time)) return time < 0 ? kFirstTimestamp : kEndOfTime;
  return BucketEdges(*this).Next(time);
}

bool TimeGrain::Refines(const TimeGrain& coarser, TimeSpan span) const {
  BucketEdges wide(coarser);
  return BucketEdges(*this).Refine(wide, span);
}

bool TimeGrain::RefinesWallClock(const TimeGrain& coarser, TimeSpan span) const {
  BucketEdges wide(coarser);
  BucketEdges own(*this);
  return own.Refine(wide, span) && own.HasEdgesWhereClocksGoBack(wide, span);
}

std::string TimeGrain::ToString() const {
  const auto count_of = [this](const GrainUnit& unit) -> int64_t {
    if (unit.months != 0) return months % unit.months == 0 ? months / unit.months : 0;
    return micros % unit.micros == 0 ? micros / unit.micros : 0;
  };
  const GrainUnit& unit = *std::ranges::find_if(kGrainUnits, [&](const GrainUnit& candidate) {
    const bool has_plural =
        candidate.months == 0 || candidate.months == 1 || candidate.months == 12;
    return has_plural ? count_of(candidate) > 0 : count_of(candidate) == 1;
  });
  std::string text(unit.name);
  if (count_of(unit) > 1) text = Concat(count_of(unit), " ", unit.name, "s");
  return zone.empty() ? text : Concat(text, " in ", zone);
}

}  // namespace quern::internal
