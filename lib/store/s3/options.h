// How to reach S3.
#pragma once

#include <chrono>
#include <memory>
#include <string>

namespace quern::internal {

class Http;

// What is empty is taken from the AWS_* variables.
struct S3Options {
  std::string endpoint;  // Such as "http://127.0.0.1:9000". Without one, AWS itself.
  std::string region;
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
  std::string ca_bundle;
  int retries = 10;
  std::chrono::microseconds timeout = std::chrono::seconds(10);  // Of a stalled request.
  std::shared_ptr<Http> http;  // If set, it answers the requests in place of libcurl. For tests.
};

// The options of a database on S3.
struct ObjectStoreOptions {
  S3Options s3;
  std::string cache_folder;  // Without one, the cache is in memory.
  size_t cache_size = 0;     // 0 for the default.
  std::chrono::microseconds grace_period = std::chrono::hours(24);
  std::chrono::microseconds max_staleness{0};
};

}  // namespace quern::internal
