// What S3's addresses and replies look like.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "store/s3/options.h"

namespace quern::internal {

struct S3Path {
  // Of "s3://bucket/key". Throws kInvalid if no bucket could have that name.
  static S3Path Parse(std::string_view path);

  std::string bucket;
  std::string key;
};

// Fills in what `options` leave empty from the AWS_* variables. Throws kInvalid, without showing a
// credential, if something is missing or malformed.
S3Options CompleteS3Options(S3Options options);

// The last two parts of a URL are canonical for Signature Version 4: libcurl before 8.3 signs them
// as they stand, without sorting or encoding.
using S3Query = std::map<std::string, std::string>;
std::string S3Url(const S3Options& options, const S3Path& path, const S3Query& query = {});

// What is inside each element of this name. S3's documents need no more of XML than this.
std::vector<std::string_view> XmlElements(std::string_view xml, std::string_view name);
// The text of the first one; empty if there is none.
std::string XmlText(std::string_view xml, std::string_view name);

struct S3Object {
  std::string key;
  uint64_t size = 0;
  int64_t modified = 0;  // Seconds since 1970.
  std::string etag;
};

// One reply to ListObjectsV2.
struct S3Listing {
  static S3Listing Parse(std::string_view xml);

  std::vector<S3Object> objects;
  std::string next_page;  // Empty on the last.
};

}  // namespace quern::internal
