// Strict funnels and bitmaps, against the plainest code that gives their answers.
#include <algorithm>
#include <random>

#include "support/api_test.h"

namespace quern::testing {
namespace {

using EventAggregates = ApiTest;

struct StepEvent {
  int time;
  int steps;  // A bit for each one that it meets.
};

// Tries every chain that goes on from `step`.
int LongestChain(std::vector<StepEvent>& events, int step, int start, int last, int window) {
  int longest = step;
  for (StepEvent& event : events) {
    const int from = step == 0 ? event.time : start;
    if ((event.steps >> step & 1) == 0 || event.time < last || event.time - from > window) continue;
    const int steps = std::exchange(event.steps, 0);
    longest = std::max(longest, LongestChain(events, step + 1, from, event.time, window));
    event.steps = steps;
  }
  return longest;
}

TEST_F(EventAggregates, StrictFunnelsFindTheLongestChainOfDistinctEvents) {
  std::mt19937 random(1);
  std::string rows;
  std::string expected;
  for (int group = 0; group < 400; ++group) {
    std::vector<StepEvent> events(1 + random() % 7);
    for (StepEvent& event : events) {
      event = {static_cast<int>(random() % (1 + group % 6)), static_cast<int>(random() % 32)};
      rows += (rows.empty() ? "(" : ", (") + std::to_string(group) + ", " +
              std::to_string(event.time) + ", " + std::to_string(event.steps) + ")";
    }
    expected += std::to_string(LongestChain(events, 0, 0, 0, 2)) + "\n";
  }
  EXPECT_EQ(Rows("SELECT window_funnel(2, 'strict', t, s & 1 > 0, s & 2 > 0, s & 4 > 0, s & 8 > 0, "
                 "s & 16 > 0) FROM (VALUES " +
                 rows + ") v(g, t, s) GROUP BY g ORDER BY g"),
            expected);
}

TEST_F(EventAggregates, BitmapOperationsAgreeWithSqlsOwn) {
  // Around the count at which a container turns from a list into bits, on both sides of zero.
  connection_.Query(R"(
    CREATE TABLE members AS
    SELECT s, i * (1 + s % 3) - 2500 AS x
    FROM (VALUES (0, 15000), (1, 6000), (2, 40), (3, 6596), (4, 0)) v(s, n), range(n) r(i);
    CREATE TABLE sets AS
    SELECT s, bitmap_agg(x) AS bits FROM range(5) r(s) LEFT JOIN members USING (s) GROUP BY s)");
  for (const auto& [function, keyword] : {std::pair<std::string, std::string>{"union", "UNION"},
                                          {"intersect", "INTERSECT"},
                                          {"difference", "EXCEPT"}}) {
    for (const auto& [a, b] : {std::pair{0, 1}, {1, 0}, {0, 2}, {2, 0}, {3, 1}, {2, 4}, {0, 0}}) {
      EXPECT_EQ(Rows("SELECT unnest(bitmap_values(bitmap_" + function +
                         "(a.bits, b.bits))) FROM sets a, sets b WHERE a.s = ? AND b.s = ?",
                     {a, b}),
                Rows("SELECT x FROM members WHERE s = ? " + keyword +
                         " SELECT x FROM members WHERE s = ? ORDER BY x",
                     {a, b}))
          << function << " of " << a << " and " << b;
    }
  }
}

}  // namespace
}  // namespace quern::testing
