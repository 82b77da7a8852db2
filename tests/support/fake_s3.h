// An S3 bucket in memory, with the requests that a database makes of it. It opens no socket.
#pragma once

#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "base/mutex.h"
#include "base/text.h"
#include "store/s3/http.h"

namespace quern::internal {

class FakeS3 final : public Http {
 public:
  static constexpr const char* kDatabase = "s3://bucket/db";

  // Every engine that gets these options shares one new bucket.
  static ObjectStoreOptions Options() {
    return {.s3 = {.endpoint = "http://fake.invalid",
                   .region = "nowhere",
                   .access_key_id = "test-id",
                   .secret_access_key = "test-secret",
                   .http = std::make_shared<FakeS3>()}};
  }

  std::vector<HttpReply> Send(std::span<const HttpRequest* const> requests) override {
    const MutexLock lock(mutex_);
    std::vector<HttpReply> replies;
    for (const HttpRequest* request : requests) {
      replies.emplace_back(Answer(*request)).date = absl::ToUnixSeconds(Now());
    }
    return replies;
  }

  // Moves the server's clock on.
  void Advance(absl::Duration time) {
    const MutexLock lock(mutex_);
    ahead_ += time;
  }

 private:
  absl::Time Now() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return absl::Now() + ahead_; }

  HttpReply Answer(const HttpRequest& request) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const std::string url = absl::StrReplaceAll(request.url, {{"%2F", "/"}});
    if (const size_t prefix = url.find("prefix="); prefix != std::string::npos) {
      return List(url.substr(prefix + std::strlen("prefix=")));
    }
    const std::string key = url.substr(url.find("/db/") + 1);
    const auto found = objects_.find(key);
    if (request.method == "PUT") {
      const bool must_be_new = std::ranges::count(request.headers, "If-None-Match: *") > 0;
      if (must_be_new && found != objects_.end()) return {.status = 412};
      objects_[key] = request.body;
      written_[key] = Now();
      return {.status = 200};
    }
    if (found == objects_.end()) return {.status = 404, .body = "<Code>NoSuchKey</Code>"};
    if (request.method == "DELETE") {
      objects_.erase(found);
      return {.status = 204};
    }
    // HTTP lets a server answer a request for a range with the whole object.
    return {.status = 200, .body = found->second, .content_length = found->second.size()};
  }

  HttpReply List(const std::string& prefix) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    std::string xml = "<ListBucketResult>";
    for (const auto& [key, bytes] : objects_) {
      if (!key.starts_with(prefix)) continue;
      xml += Concat("<Contents><Key>", key, "</Key><Size>", bytes.size(), "</Size><LastModified>",
                    absl::FormatTime(absl::RFC3339_sec, written_[key], absl::UTCTimeZone()),
                    "</LastModified></Contents>");
    }
    return {.status = 200, .body = xml + "</ListBucketResult>"};
  }

  Mutex mutex_;
  std::map<std::string, std::string> objects_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, absl::Time> written_ ABSL_GUARDED_BY(mutex_);
  absl::Duration ahead_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace quern::internal
