#include "store/s3/wire.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"

namespace quern::internal {
namespace {

bool IsMadeOf(std::string_view text, std::string_view besides_alphanumerics) {
  return std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(c) || besides_alphanumerics.find(c) != std::string_view::npos;
  });
}

void TakeFromEnvironment(std::string& value, std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): unless the host changes its environment meanwhile.
    const char* set = std::getenv(variable);
    if (value.empty() && set != nullptr) value = set;
  }
}

void CheckEndpoint(std::string_view endpoint) {
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (endpoint.starts_with(scheme) && endpoint.size() > scheme.size() &&
        IsMadeOf(endpoint.substr(scheme.size()), "-._:[]")) {
      return;
    }
  }
  // Not shown, since it may hold a password.
  Fail(
      ErrorCode::kInvalid,
      "the S3 endpoint must be a scheme, a host and at most a port, such as http://127.0.0.1:9000");
}

// libcurl resolves these as it would in a folder, and would so reach another object.
void RefuseDotSegments(std::string_view key) {
  const std::string enclosed = Concat('/', key, '/');
  if (enclosed.find("/./") == std::string::npos && enclosed.find("/../") == std::string::npos)
    return;
  Fail(ErrorCode::kInvalid, "a name on S3 cannot have . or .. between slashes, as ", Quoted(key),
       " does");
}

std::string PercentEncoded(std::string_view text, std::string_view kept) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string out;
  for (const char c : text) {
    if (IsMadeOf({&c, 1}, kept)) {
      out += c;
    } else {
      out += {'%', kDigits[static_cast<uint8_t>(c) >> 4], kDigits[c & 15]};
    }
  }
  return out;
}

// Listings encode a space as +, as HTML forms do.
std::string PercentDecoded(std::string_view text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = text[i] == '+' ? ' ' : text[i];
    if (byte == '%' && i + 2 < text.size()) {
      std::from_chars(&text[i + 1], &text[i + 1] + 2, byte, 16);
      i += 2;
    }
    out += static_cast<char>(byte);
  }
  return out;
}

}  // namespace

S3Path S3Path::Parse(std::string_view path) {
  const std::string_view rest = path.substr(std::string_view("s3://").size());
  const std::string_view bucket = rest.substr(0, rest.find('/'));
  if (bucket.size() < 3 || !IsMadeOf(bucket, "-._")) {
    // Not shown, since it may hold a password.
    Fail(ErrorCode::kInvalid,
         "a path on S3 is s3://bucket/name, where the bucket has three or more letters, digits, "
         "dots and hyphens");
  }
  const std::string_view key = rest.substr(std::min(rest.size(), bucket.size() + 1));
  RefuseDotSegments(key);
  return {std::string(bucket), std::string(key)};
}

S3Options CompleteS3Options(S3Options options) {
  TakeFromEnvironment(options.endpoint, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  TakeFromEnvironment(options.region, {"AWS_REGION", "AWS_DEFAULT_REGION"});
  TakeFromEnvironment(options.ca_bundle, {"AWS_CA_BUNDLE"});
  // The key, its secret and the token belong together, so they are never taken partly from the
  // options and partly from the environment.
  if (options.access_key_id.empty() && options.secret_access_key.empty()) {
    TakeFromEnvironment(options.access_key_id, {"AWS_ACCESS_KEY_ID"});
    TakeFromEnvironment(options.secret_access_key, {"AWS_SECRET_ACCESS_KEY"});
    TakeFromEnvironment(options.session_token, {"AWS_SESSION_TOKEN"});
  }
  if (options.access_key_id.empty() || options.secret_access_key.empty()) {
    Fail(ErrorCode::kInvalid,
         "S3 needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the options "
         "s3_access_key_id and s3_secret_access_key");
  }
  if (std::ranges::any_of(options.access_key_id + options.secret_access_key + options.session_token,
                          absl::ascii_iscntrl)) {
    Fail(ErrorCode::kInvalid, "an S3 credential holds a line break or another control character");
  }
  if (options.region.empty()) options.region = "us-east-1";
  if (!IsMadeOf(options.region, "-_")) {
    Fail(ErrorCode::kInvalid, Quoted(options.region), " is not a region, such as eu-west-1");
  }
  if (options.endpoint.ends_with('/')) options.endpoint.pop_back();
  if (!options.endpoint.empty()) CheckEndpoint(options.endpoint);
  return options;
}

std::string S3Url(const S3Options& options, const S3Path& path, const S3Query& query) {
  RefuseDotSegments(path.key);
  const std::string aws = Concat("s3.", options.region, ".amazonaws.com",
                                 options.region.starts_with("cn-") ? ".cn" : "");
  // AWS's certificates do not cover a bucket with a dot in its name.
  const bool fits_host = IsMadeOf(path.bucket, "-") && path.bucket == AsciiLower(path.bucket);
  std::string url = !options.endpoint.empty() ? Concat(options.endpoint, '/', path.bucket)
                    : fits_host               ? Concat("https://", path.bucket, '.', aws)
                                              : Concat("https://", aws, '/', path.bucket);
  url += Concat('/', PercentEncoded(path.key, "-._~/"));
  char separator = '?';
  for (const auto& [name, value] : query) {
    url += Concat(separator, name, '=', PercentEncoded(value, "-._~"));
    separator = '&';
  }
  return url;
}

std::vector<std::string_view> XmlElements(std::string_view xml, std::string_view name) {
  const std::string open = Concat('<', name, '>');
  const std::string close = Concat("</", name, '>');
  std::vector<std::string_view> elements;
  for (size_t start = xml.find(open); start != std::string_view::npos; start = xml.find(open)) {
    xml.remove_prefix(start + open.size());
    elements.push_back(xml.substr(0, xml.find(close)));
  }
  return elements;
}

std::string XmlText(std::string_view xml, std::string_view name) {
  const std::vector<std::string_view> elements = XmlElements(xml, name);
  if (elements.empty()) return "";
  return absl::StrReplaceAll(std::string(elements[0]), {{"&amp;", "&"},
                                                        {"&lt;", "<"},
                                                        {"&gt;", ">"},
                                                        {"&quot;", "\""},
                                                        {"&#34;", "\""},
                                                        {"&apos;", "'"},
                                                        {"&#39;", "'"}});
}

S3Listing S3Listing::Parse(std::string_view xml) {
  const auto expect = [](bool holds) {
    if (!holds) Fail(ErrorCode::kIo, "the endpoint's reply is not an S3 listing");
  };
  expect(xml.find("</ListBucketResult>") != std::string_view::npos);
  const bool is_encoded = XmlText(xml, "EncodingType") == "url";
  S3Listing listing;
  for (const std::string_view entry : XmlElements(xml, "Contents")) {
    const std::string key = XmlText(entry, "Key");
    const std::string size = XmlText(entry, "Size");
    S3Object object = {.key = is_encoded ? PercentDecoded(key) : key,
                       .etag = XmlText(entry, "ETag")};
    absl::Time modified;
    expect(std::from_chars(size.data(), size.data() + size.size(), object.size).ec == std::errc() &&
           absl::ParseTime(absl::RFC3339_full, XmlText(entry, "LastModified"), &modified, nullptr));
    object.modified = absl::ToUnixSeconds(modified);
    listing.objects.push_back(std::move(object));
  }
  if (XmlText(xml, "IsTruncated") == "true") {
    listing.next_page = XmlText(xml, "NextContinuationToken");
    expect(!listing.next_page.empty());
  }
  return listing;
}

}  // namespace quern::internal
