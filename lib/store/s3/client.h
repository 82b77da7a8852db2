// The calls to S3 that Quern makes.
#pragma once

#include <atomic>

#include "store/s3/http.h"
#include "store/s3/wire.h"

namespace quern::internal {

// Thread-safe, for one bucket. A request that fails transiently is retried, after a growing pause.
// Failures throw kIo, naming the object. Calls that take lists run in parallel.
class S3Client {
 public:
  enum class Depth { kTop, kAll };

  struct Range {
    std::string key;
    uint64_t offset = 0;
    uint64_t size = 0;  // More than 0.
    std::string etag;   // If set, it is a failure if the object has changed.
  };

  // Sends nothing yet.
  S3Client(std::string bucket, const S3Options& options);

  // These three give nothing for an object that is missing.
  std::optional<S3Object> Head(const std::string& key);
  std::vector<std::optional<std::string>> Get(std::span<const std::string> keys);
  // A range is cut short if the object ends within it.
  std::vector<std::optional<std::string>> Get(std::span<const Range> ranges);
  // A long range, in parts. Returns how many bytes there were; nothing if the object is missing.
  std::optional<uint64_t> Read(const Range& range, char* out);

  // In the order of their keys. With kTop, not those that have a slash after the prefix.
  std::vector<S3Object> List(const std::string& prefix, Depth depth);
  bool HasAny(const std::string& prefix);

  void Put(const std::string& key, std::string_view bytes);
  // Returns false if the key exists, which may be this very call's doing if a reply was lost.
  // Whether it returns or throws, `may_be_written` stays false only if the call certainly wrote
  // nothing.
  bool PutIfAbsent(const std::string& key, std::string_view bytes, bool& may_be_written);
  void Delete(std::span<const std::string> keys);

  // Seconds since 1970 by the server's clock, which all that share a bucket agree on.
  int64_t Now() const;
  std::string Describe(std::string_view key) const;

 private:
  HttpRequest Request(std::string method, const std::string& key, const S3Query& query = {},
                      std::string_view body = {}) const;
  // Gives each request's last reply. Sets `may_have_effect` unless every attempt was refused.
  std::vector<HttpReply> Send(std::span<const HttpRequest> requests,
                              bool* may_have_effect = nullptr);
  HttpReply Send(const HttpRequest& request);
  [[noreturn]] void FailTo(std::string_view action, std::string_view key,
                           const HttpReply& reply) const;

  S3Listing ListPage(const std::string& prefix, S3Query query);
  void PutInParts(const std::string& key, std::string_view bytes);
  void FinishUpload(const std::string& key, const std::string& upload, std::string_view bytes);

  const std::string bucket_;
  const S3Options options_;
  const std::shared_ptr<Http> http_;
  std::atomic<int64_t> clock_offset_;  // Milliseconds from the steady clock to the server's.
};

}  // namespace quern::internal
