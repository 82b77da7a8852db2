// Signed HTTP requests, through libcurl.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "store/s3/options.h"

namespace quern::internal {

struct HttpRequest {
  std::string method;
  std::string url;  // In the canonical form of Signature Version 4, which is signed as it stands.
  std::vector<std::string> headers;
  std::string_view body;
};

struct HttpReply {
  int status = 0;            // 0 if no complete reply came.
  std::string failure;       // Why no complete reply came.
  bool is_hopeless = false;  // Whether a retry would fail in the same way.
  // 0 if no connection was made. It may be 2: when a connection that was kept open gives no reply,
  // libcurl sends the request again by itself.
  int times_sent = 0;
  std::string body;
  std::string etag;
  std::string bucket_region;
  uint64_t content_length = 0;
  std::optional<int64_t> date;  // Seconds since 1970.
};

// Thread-safe. It keeps its connections open.
class Http {
 public:
  virtual ~Http() = default;
  // Sends many at a time, on the caller's thread.
  virtual std::vector<HttpReply> Send(std::span<const HttpRequest* const> requests) = 0;
};

// Throws kUnsupported if the system's libcurl is missing or too old.
std::unique_ptr<Http> MakeHttp(S3Options options);

}  // namespace quern::internal
