#include "base/zones.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/error.h"

namespace quern::internal {
namespace {

absl::Time WholeSecondOf(int64_t time) {
  return absl::FromUnixSeconds(FloorDiv(time, kMicrosPerSecond));
}

// Abseil would also take the path of any file, and names for the machine's own zone.
bool LooksLikeZoneName(std::string_view name) {
  constexpr size_t kLongestName = 64;
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  return !name.empty() && name.size() <= kLongestName && is_capital(name[0]) &&
         std::ranges::all_of(name, [&](char c) {
           return is_capital(c) || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '/' ||
                  c == '_' || c == '-' || c == '+';
         });
}

TimeSpan BetweenListedChanges(absl::TimeZone zone, int64_t time) {
  const absl::Time second = WholeSecondOf(time);
  TimeSpan span;
  absl::TimeZone::CivilTransition change;
  if (zone.PrevTransition(second + absl::Seconds(1), &change)) {
    span.from = absl::ToUnixMicros(zone.At(change.to).trans);
  }
  if (zone.NextTransition(second, &change)) span.to = absl::ToUnixMicros(zone.At(change.to).trans);
  return span;
}

}  // namespace

std::optional<Zone> Zone::Find(std::string_view name) {
  Zone zone;
  if (SameName(name, "UTC")) return zone;
  if (LooksLikeZoneName(name) && absl::LoadTimeZone(std::string(name), &zone.zone_)) return zone;
  return std::nullopt;
}

Zone Zone::Named(std::string_view name) {
  const std::optional<Zone> zone = Find(name);
  if (!zone) {
    Fail(ErrorCode::kInvalid, "there is no time zone ", Quoted(name),
         " in this machine's tzdata; use an IANA name with its capitals, such as "
         "'America/New_York'");
  }
  return *zone;
}

int64_t Zone::OffsetAt(int64_t time) const {
  return zone_.At(WholeSecondOf(time)).offset * kMicrosPerSecond;
}

ZonePeriod Zone::PeriodAt(int64_t time) const {
  TimeSpan span = BetweenListedChanges(zone_, time);
  // Abseil lists a standing rule's changes for 400 years, after which the calendar repeats.
  constexpr int64_t kCycle = kDaysPer400Years * kMicrosPerDay;
  constexpr int64_t kPastAllPlannedChanges = ToDays({2200, 1, 1}) * kMicrosPerDay;
  if (span.to == kEndOfTime && span.from > kPastAllPlannedChanges) {
    const int64_t shift = ((time - span.from) / kCycle + 1) * kCycle;
    span = BetweenListedChanges(zone_, time - shift);
    span = {span.from + shift, span.to + shift};
  }
  const int64_t offset = OffsetAt(time);
  return {span, offset, span.from == kStartOfTime ? offset : OffsetAt(span.from - 1)};
}

int64_t Zone::FromLocal(int64_t wall_time) const {
  const absl::CivilSecond civil = absl::CivilSecond(1970) + FloorDiv(wall_time, kMicrosPerSecond);
  const absl::TimeZone::TimeInfo found = zone_.At(civil);
  return absl::ToUnixMicros(std::max(found.pre, found.post)) +
         FloorMod(wall_time, kMicrosPerSecond);
}

ZonePeriod WallClock::Meet(int64_t time) {
  constexpr size_t kMostRemembered = 32;
  if (met_.size() == kMostRemembered) met_.clear();
  return met_.emplace_back(zone_.PeriodAt(time));
}

}  // namespace quern::internal
