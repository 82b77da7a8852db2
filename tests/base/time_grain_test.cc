#include "base/time_grain.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "base/calendar.h"
#include "base/zones.h"
#include "support/expect_error.h"

namespace quern::internal {
namespace {

int64_t UtcTime(int64_t year, int month, int day, int hour = 0, int minute = 0) {
  return ToDays({year, month, day}) * kMicrosPerDay + hour * kMicrosPerHour +
         minute * kMicrosPerMinute;
}

TimeGrain GrainIn(std::string_view unit, std::string zone = "") {
  TimeGrain grain = TimeGrain::Named(unit).value_or(TimeGrain());
  grain.zone = std::move(zone);
  return grain;
}

// Finds the edges by watching the zone's clock for every minute of the span.
std::vector<int64_t> WatchedEdges(const TimeGrain& grain, TimeSpan span) {
  const Zone zone = grain.zone.empty() ? Zone() : Zone::Named(grain.zone);
  std::vector<int64_t> edges;
  int64_t last = zone.ToLocal(span.from - kMicrosPerMinute);
  int64_t highest = last;
  for (int64_t time = span.from; time < span.to; time += kMicrosPerMinute) {
    const int64_t shown = zone.ToLocal(time);
    const int64_t start = shown - FloorMod(shown - grain.origin, grain.micros);
    if (grain.micros < kMicrosPerDay ? start == shown || start > last : start > highest) {
      edges.push_back(time);
    }
    last = shown;
    highest = std::max(highest, shown);
  }
  return edges;
}

struct ClockChange {
  const char* zone;
  CivilDate day;
};

constexpr ClockChange kClockChanges[] = {
    {"America/New_York", {2025, 3, 9}},     {"America/New_York", {2025, 11, 2}},
    {"America/New_York", {2825, 11, 2}},    // Past the changes that are listed.
    {"America/Sao_Paulo", {2017, 10, 15}},  // No midnight.
    {"America/Sao_Paulo", {2018, 2, 18}},   {"America/Havana", {2024, 11, 3}},  // Two midnights.
    {"America/St_Johns", {2009, 11, 1}},    // Back into the day before.
    {"Australia/Lord_Howe", {2024, 4, 7}},  // Half an hour.
    {"Australia/Lord_Howe", {2024, 10, 6}}, {"Pacific/Apia", {2011, 12, 30}},  // No such day.
    {"Asia/Kathmandu", {1986, 1, 1}},
};

TimeSpan DaysAround(CivilDate day) {
  return {(ToDays(day) - 2) * kMicrosPerDay, (ToDays(day) + 3) * kMicrosPerDay};
}

constexpr int64_t kWatchedMinutes[] = {15, 60, 120, 360, 1440};

TEST(TimeGrain, EdgesFollowTheWallClock) {
  for (const auto& [zone, day] : kClockChanges) {
    for (const int64_t minutes : kWatchedMinutes) {
      const TimeGrain grain = {.micros = minutes * kMicrosPerMinute, .zone = zone};
      SCOPED_TRACE(grain.ToString());
      const std::vector<int64_t> edges = WatchedEdges(grain, DaysAround(day));
      ASSERT_GE(edges.size(), 4);
      for (size_t i = 1; i < edges.size(); ++i) {
        for (const int64_t time : {edges[i - 1], (edges[i - 1] + edges[i]) / 2, edges[i] - 1}) {
          ASSERT_EQ(grain.Floor(time), edges[i - 1]);
          ASSERT_EQ(grain.Next(time), edges[i]);
          ASSERT_EQ(grain.Ceil(time), time == edges[i - 1] ? time : edges[i]);
        }
      }
    }
  }
}

TEST(TimeGrain, RefinesExactlyWhenItHasEveryEdge) {
  for (const auto& [zone, day] : kClockChanges) {
    std::vector<std::pair<TimeGrain, std::vector<int64_t>>> grains;
    for (const char* where : {zone, "", "America/Toronto"}) {
      for (const int64_t minutes : kWatchedMinutes) {
        const TimeGrain grain = {.micros = minutes * kMicrosPerMinute, .zone = where};
        grains.emplace_back(grain, WatchedEdges(grain, DaysAround(day)));
      }
    }
    for (const auto& [fine, fine_edges] : grains) {
      for (const auto& [coarse, coarse_edges] : grains) {
        EXPECT_EQ(fine.Refines(coarse, DaysAround(day)),
                  std::ranges::includes(fine_edges, coarse_edges))
            << fine.ToString() << " and " << coarse.ToString() << " in " << day.year;
      }
    }
  }
}

TEST(TimeGrain, RefinesOverOpenSpans) {
  const TimeSpan modern = {.from = UtcTime(1990, 1, 1)};
  EXPECT_TRUE(GrainIn("hour").Refines(GrainIn("day", "America/New_York"), modern));
  EXPECT_FALSE(GrainIn("hour").Refines(GrainIn("day", "America/New_York"), {}));
  EXPECT_FALSE(GrainIn("hour").Refines(GrainIn("day", "Asia/Kolkata"), modern));
  EXPECT_FALSE(GrainIn("day").Refines(GrainIn("month", "Europe/London"), modern));
  EXPECT_TRUE(GrainIn("day", "Europe/Paris").Refines(GrainIn("year", "Europe/Paris"), {}));
  EXPECT_TRUE(GrainIn("day").Refines(GrainIn("week"), {}));
  EXPECT_TRUE(GrainIn("quarter").Refines(GrainIn("century"), {}));
  EXPECT_FALSE(GrainIn("week").Refines(GrainIn("month"), {}));
  EXPECT_FALSE(GrainIn("month").Refines(GrainIn("week"), {}));
}

TEST(TimeGrain, CountsMonthsAndWeeks) {
  const int64_t time = UtcTime(1969, 11, 20, 5);
  EXPECT_EQ(GrainIn("week").Floor(time), UtcTime(1969, 11, 17));
  EXPECT_EQ(GrainIn("quarter").Floor(time), UtcTime(1969, 10, 1));
  EXPECT_EQ(GrainIn("quarter").Next(time), UtcTime(1970, 1, 1));
  EXPECT_EQ(GrainIn("Decades").Floor(time), UtcTime(1960, 1, 1));
  EXPECT_EQ(GrainIn("month", "Asia/Kolkata").Floor(time), UtcTime(1969, 10, 31, 18, 30));
  for (const int64_t end : {kStartOfTime, kEndOfTime}) {
    EXPECT_EQ(GrainIn("year").Floor(end), end);
    EXPECT_EQ(GrainIn("year").Next(end), end);
  }
}

TEST(TimeGrain, HasNames) {
  EXPECT_EQ(GrainIn("HOURS").ToString(), "hour");
  EXPECT_EQ(GrainIn("day", "Asia/Kolkata").ToString(), "day in Asia/Kolkata");
  EXPECT_EQ(TimeGrain{.micros = 15 * kMicrosPerMinute}.ToString(), "15 minutes");
  EXPECT_EQ(TimeGrain{.months = 6}.ToString(), "6 months");
  EXPECT_FALSE(TimeGrain::Named("fortnight"));
}

TEST(Zone, ReadsRepeatedAndSkippedTimesAsPostgresDoes) {
  const Zone zone = Zone::Named("America/New_York");
  EXPECT_EQ(zone.FromLocal(UtcTime(2018, 3, 11, 2, 30)), UtcTime(2018, 3, 11, 7, 30));
  EXPECT_EQ(zone.FromLocal(UtcTime(2018, 11, 4, 1, 30)), UtcTime(2018, 11, 4, 6, 30));
  EXPECT_EQ(zone.FromLocal(UtcTime(1960, 1, 1) - 1), UtcTime(1960, 1, 1, 5) - 1);
}

TEST(Zone, TakesOnlyIanaNames) {
  for (const char* name : {"", "Mars/Olympus", "localtime", "./UTC", "+05:30"}) {
    EXPECT_FAILS(Zone::Named(name), kInvalid, "no time zone");
  }
}

}  // namespace
}  // namespace quern::internal
