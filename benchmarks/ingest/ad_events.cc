#include "ad_events.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

namespace quern::benchmarks {
namespace {

constexpr size_t kSites = 20'000;
constexpr size_t kPageRoom = 24;
constexpr std::array<std::string_view, 20> kCountries = {"US", "IN", "BR", "JP", "GB", "DE", "FR",
                                                         "MX", "ID", "CA", "ES", "IT", "TR", "AU",
                                                         "KR", "NL", "PL", "AR", "SE", "NG"};
constexpr std::array<std::string_view, 4> kDevices = {"android", "ios", "desktop", "tv"};
constexpr std::array<std::string_view, 6> kSections = {"/news/", "/sport/",  "/video/",
                                                       "/shop/", "/travel/", "/search/"};

// SplitMix64's finalizer.
uint64_t Mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

float Unit(uint64_t id, uint64_t salt) { return (Mix(id * 64 + salt) >> 40) * 0x1p-24F; }

// Below `count`, and about as likely as 1 / (value + 1): floats are spaced that way, so it is any
// one of those in the range.
inline uint32_t Skewed(uint64_t id, uint64_t salt, uint32_t count) {
  const auto first = std::bit_cast<uint32_t>(1.0F);
  const uint64_t floats = std::bit_cast<uint32_t>(count + 1.0F) - first;
  const uint32_t drawn = first + (floats * (Mix(id * 64 + salt) >> 32) >> 32);
  return std::min<uint32_t>(std::bit_cast<float>(drawn), count) - 1;
}

}  // namespace

const char* const kAdsSchema = R"(
  CREATE TABLE ads (
    ts TIMESTAMP NOT NULL, tenant INTEGER, campaign INTEGER, kind VARCHAR, country VARCHAR,
    device VARCHAR, site VARCHAR, page VARCHAR, user_id BIGINT, spend_micros BIGINT,
    latency_ms DOUBLE
  ) PARTITION BY week(ts) CLUSTER BY (tenant);
  CREATE ROLLUP ads_hourly AS
    SELECT date_trunc('hour', ts) AS hour, tenant, campaign, kind, count(*) AS events,
           sum(spend_micros) AS spend
    FROM ads GROUP BY ALL;
  CREATE ROLLUP ads_daily AS
    SELECT date_trunc('day', ts) AS day, tenant, country, device, count(*) AS events,
           sum(spend_micros) AS spend
    FROM ads GROUP BY ALL)";

AdEvents::AdEvents(uint64_t total) : total_(total) {
  for (size_t i = 0; i < kSites; ++i)
    site_names_.push_back("site" + std::to_string(i) + ".example");
}

void AdEvents::Generate(size_t count) {
  [count](auto&... column) { (column.resize(count), ...); }(
      ts_, tenant_, campaign_, kind_, country_, device_, site_, page_, user_id_, spend_micros_,
      latency_ms_, no_latency_);
  page_bytes_.resize(count * kPageRoom);
  for (size_t row = 0; row < count; ++row) GenerateRow(row);
}

void AdEvents::GenerateRow(size_t row) {
  using namespace std::chrono_literals;
  constexpr std::chrono::milliseconds kMonth = 31 * 24h;
  const uint64_t i = next_++;
  const uint64_t people = total_ / 4;
  const uint64_t person = Unit(i, 3) * Unit(i, 3) * people;
  const float outcome = Unit(i, 4);
  const bool is_impression = outcome < 0.93;

  ts_[row] = Date(2026y / 1 / 1) + std::chrono::milliseconds(kMonth.count() * i / total_);
  tenant_[row] = Skewed(i, 1, 2000) * 7919 % 2000;
  campaign_[row] = tenant_[row] * 10 + Skewed(i, 5, 6);
  kind_[row] = is_impression ? "impression" : outcome < 0.99 ? "click" : "conversion";
  country_[row] = kCountries[Skewed(person, 6, kCountries.size())];
  device_[row] = kDevices[Skewed(person, 7, kDevices.size())];
  site_[row] = site_names_[Skewed(i, 2, kSites)];
  user_id_[row] = Mix(person) >> 1;
  spend_micros_[row] = is_impression ? 200 + Skewed(i, 10, 9000) : 20'000 + Skewed(i, 10, 900'000);
  no_latency_[row] = Unit(i, 11) <= 0.03;
  latency_ms_[row] =
      std::lrint(100 * std::exp(2 + 1.5F * (Unit(i, 12) + Unit(i, 13) + Unit(i, 14)))) / 100.0;

  char* const page = page_bytes_.data() + row * kPageRoom;
  const std::string_view section = kSections[Skewed(i, 8, kSections.size())];
  const uint64_t page_id = Mix(Skewed(i, 9, total_ / 10 + 1)) >> 28;
  page_[row] = {
      page, std::to_chars(page + section.copy(page, kPageRoom), page + kPageRoom, page_id, 16).ptr};
}

void AdEvents::AppendColumns(Appender& appender) const {
  appender.AppendColumns({ts_, tenant_, campaign_, kind_, country_, device_, site_, page_, user_id_,
                          spend_micros_, ColumnView(latency_ms_, no_latency_)});
}

void AdEvents::AppendRow(size_t row, Appender& appender) const {
  appender.AppendRow({ts_[row], tenant_[row], campaign_[row], kind_[row], country_[row],
                      device_[row], site_[row], page_[row], user_id_[row], spend_micros_[row],
                      no_latency_[row] != 0 ? Value() : latency_ms_[row]});
}

}  // namespace quern::benchmarks
