// Synthetic ad events of 2,000 tenants over January 2026, in arrival order. Tenants, sites, pages,
// countries and users are skewed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "quern/quern.hpp"

namespace quern::benchmarks {

// The table `ads` and its two rollups.
extern const char* const kAdsSchema;

class AdEvents {
 public:
  // Of `total` events in all, which sets their spacing and the numbers of users and pages.
  explicit AdEvents(uint64_t total);

  // Makes the next `count`, in place of those before.
  void Generate(size_t count);

  void AppendColumns(Appender& appender) const;
  void AppendRow(size_t row, Appender& appender) const;

 private:
  uint64_t total_;
  uint64_t next_ = 0;
  std::string site_bytes_;
  std::vector<std::string_view> site_names_;
  std::string page_bytes_;
  std::vector<uint64_t> page_ids_;
  std::vector<int32_t> choices_;

  std::vector<Timestamp> ts_;
  std::vector<int32_t> tenant_, campaign_;
  std::vector<std::string_view> kind_, country_, device_, site_, page_;
  std::vector<int64_t> user_id_, spend_micros_;
  std::vector<double> latency_ms_;
  std::vector<uint8_t> no_latency_;
};

}  // namespace quern::benchmarks
