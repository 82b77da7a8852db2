// What needs no server. tests/python/test_s3*.py has the rest.
#include <gmock/gmock.h>

#include "base/bytes.h"
#include "store/piece_cache.h"
#include "store/s3/wire.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace quern::internal {
namespace {

TEST(S3Wire, UrlsAreCanonical) {
  const S3Options aws = {.region = "eu-west-1"};
  EXPECT_EQ(S3Url(aws, {"logs", "a b/é+~.csv"}),
            "https://logs.s3.eu-west-1.amazonaws.com/a%20b/%C3%A9%2B~.csv");
  EXPECT_EQ(S3Url(aws, {"logs.example", "a"}), "https://s3.eu-west-1.amazonaws.com/logs.example/a");
  EXPECT_EQ(S3Url({.endpoint = "http://127.0.0.1:9"}, {"logs", ""}, {{"z", ""}, {"a", "x/y="}}),
            "http://127.0.0.1:9/logs/?a=x%2Fy%3D&z=");
  EXPECT_FAILS(S3Url(aws, {"logs", "a/../b"}), kInvalid, "between slashes");
  EXPECT_FAILS(S3Path::Parse("s3://logs/."), kInvalid, "between slashes");
}

TEST(S3Wire, ListingsAreDecodedOrRefused) {
  const std::string page =
      "<ListBucketResult><IsTruncated>true</IsTruncated><EncodingType>url</EncodingType>"
      "<NextContinuationToken>a+b&amp;</NextContinuationToken><Contents><Key>a+b%2B%C3%A9</Key>"
      "<LastModified>1970-01-01T00:01:00.000Z</LastModified><ETag>&quot;e&quot;</ETag>"
      "<Size>5000000000</Size></Contents></ListBucketResult>";
  const S3Listing listing = S3Listing::Parse(page);
  EXPECT_THAT(listing.objects,
              ::testing::ElementsAre(::testing::FieldsAre("a b+é", 5'000'000'000, 60, "\"e\"")));
  EXPECT_EQ(listing.next_page, "a+b&");
  for (size_t size = 0; size < page.size(); ++size) {
    EXPECT_FAILS(S3Listing::Parse(page.substr(0, size)), kIo, "not an S3 listing");
  }
}

class PieceCacheTest : public ::testing::TestWithParam<std::string> {
 protected:
  static constexpr size_t kPieceBytes = 4096;

  // Returns how many of the pieces had to be fetched.
  static size_t Scan(PieceCache& cache, size_t first, size_t count) {
    size_t fetched = 0;
    for (size_t i = first; i < first + count; ++i) {
      const std::string bytes(kPieceBytes, static_cast<char>(i));
      const Piece piece = {"file", i * kPieceBytes, kPieceBytes, Checksum(bytes)};
      if (!cache.Use(piece)) {
        cache.Add(piece, bytes);
        ++fetched;
      }
      std::string read(kPieceBytes, '?');
      EXPECT_TRUE(cache.Read(piece, read.data()));
      EXPECT_EQ(read, bytes);
    }
    return fetched;
  }

  const testing::ScratchFolder folder_;
  PieceCache cache_{GetParam(), 16 * kPieceBytes};
};

TEST_P(PieceCacheTest, KeepsWhatWasUsedLast) {
  EXPECT_EQ(Scan(cache_, 0, 20), 20);
  EXPECT_EQ(Scan(cache_, 4, 16), 0);
  EXPECT_EQ(Scan(cache_, 0, 4), 4);
}

TEST_P(PieceCacheTest, OneScanLeavesTheHotSet) {
  Scan(cache_, 0, 8);
  Scan(cache_, 0, 8);
  EXPECT_EQ(Scan(cache_, 100, 100), 100);
  EXPECT_EQ(Scan(cache_, 0, 8), 0);
}

TEST_P(PieceCacheTest, TakesNothingThatFailsItsChecksum) {
  const Piece piece = {"file", 0, 4, Checksum("good")};
  cache_.Add(piece, "evil");
  EXPECT_FALSE(cache_.Use(piece));
}

INSTANTIATE_TEST_SUITE_P(MemoryAndDisk, PieceCacheTest, ::testing::Values("", "cache"));

}  // namespace
}  // namespace quern::internal
