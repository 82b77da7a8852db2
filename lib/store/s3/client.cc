#include "store/s3/client.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <random>
#include <thread>

#include "base/error.h"
#include "function/scalars/digests.h"

namespace quern::internal {
namespace {

// S3 takes up to 10,000 parts, of at least 5 MiB but for the last.
constexpr size_t kTransferPartBytes = size_t{8} << 20;

template <typename Clock>
int64_t MillisecondsOf() {
  return std::chrono::floor<std::chrono::milliseconds>(Clock::now().time_since_epoch()).count();
}

// CompleteMultipartUpload may fail after it has sent the status 200.
bool Succeeded(const HttpRequest& request, const HttpReply& reply) {
  return reply.status / 100 == 2 &&
         (request.method != "POST" || XmlElements(reply.body, "Error").empty());
}

bool MayPass(const HttpRequest& request, const HttpReply& reply) {
  switch (reply.status) {
    case 0:
      return !reply.is_hopeless;
    case 200:
      return !Succeeded(request, reply);
    case 400:
      return XmlText(reply.body, "Code") == "RequestTimeout";
    case 408:
    case 409:  // ConditionalRequestConflict, or OperationAborted.
    case 429:
    case 500:
    case 502:
    case 503:
    case 504:
      return true;
    default:
      return false;
  }
}

// Whether the request certainly changed nothing. Most statuses from 500 on leave that open, since
// they may come from a gateway that has passed the request on.
bool WasRefused(const HttpReply& reply) {
  if (reply.times_sent != 1) return reply.times_sent == 0;
  if (reply.status == 503) return XmlText(reply.body, "Code") == "SlowDown";
  return (reply.status >= 300 && reply.status < 500) || reply.status == 501;
}

bool IsMissingObject(const HttpReply& reply) {
  return reply.status == 404 && XmlText(reply.body, "Code") == "NoSuchKey";
}

// Sleeps for a random time, so that clients that failed together do not retry together.
void BackOff(int retry) {
  const int longest_ms = std::min(25 << std::min(retry, 10), 3000);
  std::random_device random;
  std::this_thread::sleep_for(
      std::chrono::milliseconds(std::uniform_int_distribution(0, longest_ms)(random)));
}

}  // namespace

S3Client::S3Client(std::string bucket, const S3Options& options)
    : bucket_(std::move(bucket)),
      options_(CompleteS3Options(options)),
      http_(options.http ? options.http : MakeHttp(options_)),
      clock_offset_(MillisecondsOf<std::chrono::system_clock>() -
                    MillisecondsOf<std::chrono::steady_clock>()) {}

int64_t S3Client::Now() const {
  return (MillisecondsOf<std::chrono::steady_clock>() + clock_offset_) / 1000;
}

std::string S3Client::Describe(std::string_view key) const {
  return Concat("s3://", bucket_, '/', key);
}

HttpRequest S3Client::Request(std::string method, const std::string& key, const S3Query& query,
                              std::string_view body) const {
  // S3 requires this header, which libcurl 7.88 does not add. With it, S3 verifies the body.
  const std::string digest = absl::BytesToHexString(Sha256Digest(body));
  std::vector<std::string> headers = {"x-amz-content-sha256: " + digest};
  // A bucket with Object Lock refuses an object or a part without this one.
  if (method == "PUT") headers.push_back("Content-MD5: " + absl::Base64Escape(Md5Digest(body)));
  return {std::move(method), S3Url(options_, {bucket_, key}, query), std::move(headers), body};
}

std::vector<HttpReply> S3Client::Send(std::span<const HttpRequest> requests,
                                      bool* may_have_effect) {
  std::vector<HttpReply> replies(requests.size());
  std::vector<const HttpRequest*> open;
  for (const HttpRequest& request : requests) open.push_back(&request);
  for (int retry = 0; !open.empty() && retry <= options_.retries; ++retry) {
    if (retry > 0) BackOff(retry);
    std::vector<HttpReply> got = http_->Send(open);
    std::vector<const HttpRequest*> again;
    std::optional<int64_t> date;
    for (size_t i = 0; i < open.size(); ++i) {
      date = std::max(date, got[i].date);
      if (may_have_effect != nullptr && !WasRefused(got[i])) *may_have_effect = true;
      if (MayPass(*open[i], got[i])) again.push_back(open[i]);
      replies[open[i] - requests.data()] = std::move(got[i]);
    }
    if (date) clock_offset_ = *date * 1000 - MillisecondsOf<std::chrono::steady_clock>();
    open = std::move(again);
  }
  return replies;
}

HttpReply S3Client::Send(const HttpRequest& request) { return std::move(Send({&request, 1})[0]); }

void S3Client::FailTo(std::string_view action, std::string_view key, const HttpReply& reply) const {
  std::string reason = reply.status == 0 ? reply.failure : Concat("HTTP ", reply.status);
  for (const std::string_view field : {"Code", "Message"}) {
    const std::string text = XmlText(reply.body, field);
    if (!text.empty()) reason += Concat(", ", text);
  }
  for (const std::string& secret :
       {options_.session_token, options_.secret_access_key, options_.access_key_id}) {
    if (!secret.empty()) absl::StrReplaceAll({{secret, "***"}}, &reason);
  }
  if (!reply.bucket_region.empty() && reply.bucket_region != options_.region) {
    reason += Concat("; set AWS_REGION or s3_region to ", Quoted(reply.bucket_region));
  }
  Fail(ErrorCode::kIo, "cannot ", action, " ", Describe(key),
       options_.endpoint.empty() ? "" : " at " + options_.endpoint, ": ", reason);
}

std::optional<S3Object> S3Client::Head(const std::string& key) {
  const HttpReply reply = Send(Request("HEAD", key));
  if (reply.status == 404) return std::nullopt;
  if (reply.status != 200) FailTo("examine", key, reply);
  return S3Object{.key = key, .size = reply.content_length, .etag = reply.etag};
}

std::vector<std::optional<std::string>> S3Client::Get(std::span<const std::string> keys) {
  std::vector<HttpRequest> requests;
  for (const std::string& key : keys) requests.push_back(Request("GET", key));
  std::vector<HttpReply> replies = Send(requests);
  std::vector<std::optional<std::string>> bodies(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    if (IsMissingObject(replies[i])) continue;
    if (replies[i].status != 200) FailTo("read", keys[i], replies[i]);
    bodies[i] = std::move(replies[i].body);
  }
  return bodies;
}

std::vector<std::optional<std::string>> S3Client::Get(std::span<const Range> ranges) {
  std::vector<HttpRequest> requests;
  for (const auto& [key, offset, size, etag] : ranges) {
    std::vector<std::string>& headers = requests.emplace_back(Request("GET", key)).headers;
    headers.push_back(Concat("Range: bytes=", offset, '-', offset + size - 1));
    if (!etag.empty()) headers.push_back("If-Match: " + etag);
  }
  std::vector<HttpReply> replies = Send(requests);
  std::vector<std::optional<std::string>> bodies(ranges.size());
  for (size_t i = 0; i < ranges.size(); ++i) {
    HttpReply& reply = replies[i];
    const Range& range = ranges[i];
    if (reply.status == 206) {
      bodies[i] = std::move(reply.body);
    } else if (reply.status == 200) {  // HTTP lets a server send the whole object instead.
      bodies[i] = reply.body.substr(std::min<size_t>(range.offset, reply.body.size()), range.size);
    } else if (reply.status == 416) {
      bodies[i].emplace();
    } else if (reply.status == 412) {
      Fail(ErrorCode::kIo, Describe(range.key), " was replaced while it was being read");
    } else if (!IsMissingObject(reply)) {
      FailTo("read", range.key, reply);
    }
  }
  return bodies;
}

std::optional<uint64_t> S3Client::Read(const Range& range, char* out) {
  constexpr size_t kPartsAtOnce = 8;
  uint64_t done = 0;
  while (done < range.size) {
    std::vector<Range> parts;
    for (uint64_t at = done; at < range.size && parts.size() < kPartsAtOnce;
         at += kTransferPartBytes) {
      parts.push_back({range.key, range.offset + at,
                       std::min<uint64_t>(kTransferPartBytes, range.size - at), range.etag});
    }
    const std::vector<std::optional<std::string>> bodies = Get(parts);
    for (size_t i = 0; i < parts.size(); ++i) {
      if (!bodies[i]) return std::nullopt;
      done += bodies[i]->copy(out + done, parts[i].size);
      if (bodies[i]->size() < parts[i].size) return done;
    }
  }
  return done;
}

S3Listing S3Client::ListPage(const std::string& prefix, S3Query query) {
  query.insert({{"encoding-type", "url"}, {"list-type", "2"}, {"prefix", prefix}});
  const HttpReply reply = Send(Request("GET", "", query));
  if (reply.status != 200) FailTo("list", prefix, reply);
  return S3Listing::Parse(reply.body);
}

std::vector<S3Object> S3Client::List(const std::string& prefix, Depth depth) {
  S3Query query;
  if (depth == Depth::kTop) query["delimiter"] = "/";
  std::vector<S3Object> objects;
  do {
    S3Listing page = ListPage(prefix, query);
    std::ranges::move(page.objects, std::back_inserter(objects));
    query["continuation-token"] = page.next_page;
  } while (!query["continuation-token"].empty());
  std::ranges::sort(objects, {}, &S3Object::key);  // Some buckets list out of order.
  return objects;
}

bool S3Client::HasAny(const std::string& prefix) {
  // Consoles make a "folder" as an empty object with the prefix as its key.
  const auto is_within = [&](const S3Object& each) { return each.key != prefix; };
  // A page may be empty and still not the last, as after many deletions in a versioned bucket.
  for (S3Query query = {{"max-keys", "2"}};;) {
    const S3Listing page = ListPage(prefix, query);
    if (std::ranges::any_of(page.objects, is_within)) return true;
    if (page.next_page.empty()) return false;
    query["continuation-token"] = page.next_page;
  }
}

void S3Client::Put(const std::string& key, std::string_view bytes) {
  if (bytes.size() > 2 * kTransferPartBytes) return PutInParts(key, bytes);
  const HttpReply reply = Send(Request("PUT", key, {}, bytes));
  if (reply.status != 200) FailTo("write", key, reply);
}

void S3Client::PutInParts(const std::string& key, std::string_view bytes) {
  const HttpReply begun = Send(Request("POST", key, {{"uploads", ""}}));
  const std::string upload = XmlText(begun.body, "UploadId");
  if (begun.status != 200 || upload.empty()) FailTo("write", key, begun);
  try {
    FinishUpload(key, upload, bytes);
  } catch (const Error&) {
    Send(Request("DELETE", key, {{"uploadId", upload}}));  // Else the parts are still billed.
    throw;
  }
}

void S3Client::FinishUpload(const std::string& key, const std::string& upload,
                            std::string_view bytes) {
  std::vector<HttpRequest> parts;
  for (size_t at = 0; at < bytes.size(); at += kTransferPartBytes) {
    const S3Query query = {{"partNumber", Concat(parts.size() + 1)}, {"uploadId", upload}};
    parts.push_back(Request("PUT", key, query, bytes.substr(at, kTransferPartBytes)));
  }
  std::string list = R"(<CompleteMultipartUpload xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)";
  for (size_t number = 1; const HttpReply& reply : Send(parts)) {
    if (reply.status != 200) FailTo("write", key, reply);
    list +=
        Concat("<Part><ETag>", reply.etag, "</ETag><PartNumber>", number++, "</PartNumber></Part>");
  }
  list += "</CompleteMultipartUpload>";
  const HttpRequest complete = Request("POST", key, {{"uploadId", upload}}, list);
  const HttpReply reply = Send(complete);
  if (Succeeded(complete, reply)) return;
  // S3 forgets an upload once it is complete. So a 404 may mean that it worked and the first reply
  // was lost.
  const std::optional<S3Object> object = reply.status == 404 ? Head(key) : std::nullopt;
  if (!object || object->size != bytes.size()) FailTo("write", key, reply);
}

bool S3Client::PutIfAbsent(const std::string& key, std::string_view bytes, bool& may_be_written) {
  HttpRequest request = Request("PUT", key, {}, bytes);
  request.headers.emplace_back("If-None-Match: *");
  may_be_written = true;  // In case libcurl itself fails half way.
  bool may_have_effect = false;
  const HttpReply reply = std::move(Send({&request, 1}, &may_have_effect)[0]);
  may_be_written = may_have_effect;
  if (reply.status != 200 && reply.status != 412) FailTo("write", key, reply);
  return reply.status == 200;
}

void S3Client::Delete(std::span<const std::string> keys) {
  std::vector<HttpRequest> requests;
  for (const std::string& key : keys) requests.push_back(Request("DELETE", key));
  const std::vector<HttpReply> replies = Send(requests);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!Succeeded(requests[i], replies[i]) && !IsMissingObject(replies[i])) {
      FailTo("remove", keys[i], replies[i]);
    }
  }
}

}  // namespace quern::internal
