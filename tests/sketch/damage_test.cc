// Whatever bytes a sketch is given, it refuses them or ends up as a sound sketch of modest size.
#include "sketch/sketches.h"

namespace quern::internal {
namespace {

template <typename Make>
void ExpectSoundOrRefused(Make make, const std::string& bytes) {
  auto sketch = make();
  try {
    sketch.Merge(bytes);
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kData) << error.what();
    return;
  }
  EXPECT_LT(sketch.Bytes(), 100 * bytes.size() + 1000);
  EXPECT_NO_THROW(make().Merge(StoredForm(sketch)));
  if constexpr (requires { sketch.Sorted().Quantile(1); }) {
    EXPECT_TRUE(sketch.empty() || sketch.Sorted().Quantile(0.5) <= sketch.Sorted().Quantile(1));
  }
}

// `make` gives a sketch that takes any size from what is merged into it.
template <typename Make>
void Damage(const std::string& stored, Make make) {
  for (size_t size = 0; size < stored.size(); ++size) {
    EXPECT_THAT([&] { make().Merge(stored.substr(0, size)); },
                IsRefused(ErrorCode::kData, "is not"))
        << size << " of " << stored.size();
  }
  EXPECT_THAT([&] { make().Merge(stored + "x"); }, IsRefused(ErrorCode::kData, "is not"));
  for (size_t at = 0; at < stored.size(); ++at) {
    for (const int flip : {0x01, 0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80, 0xFF}) {
      std::string damaged = stored;
      damaged[at] = static_cast<char>(damaged[at] ^ flip);
      ExpectSoundOrRefused(make, damaged);
    }
  }
}

TEST(Damage, ToHyperLogLog) {
  const auto make = [] { return Hll(Hll::kSizes.most); };
  for (const int count : {0, 3, 20}) Damage(StoredForm(Filled(Hll(8), 0, count)), make);
  Hll with_exception = Filled(Hll(5), 0, 500);
  with_exception.Add({1, 1});
  Damage(StoredForm(with_exception), make);
  const std::string summary(64, '0');
  Damage(FromHex("0a010704 00080006" + summary + "06512088 511c4461 1005711c 00"), make);
  Damage(FromHex("0a010704 0008000a" + summary + "06040508 08060507 04050604 05040707"), make);
}

TEST(Damage, ToTheta) {
  const auto make = [] { return Theta(Theta::kSizes.most); };
  for (const int count : {0, 1, 3, 99}) Damage(StoredForm(Filled(Theta(4), 0, count)), make);
  Damage(FromHex("0104033d 011acc93 032d0c35 ee5befc8 ae3efa70 d1dfa7ab 834e208f b6c9a844"), make);
}

TEST(Damage, ToKll) {
  for (const int count : {0, 1, 3, 99}) {
    Damage(StoredForm(Filled(Kll(8), 0, count)), [] { return Kll(Kll::kSizes.most); });
  }
}

TEST(Damage, ToHistograms) {
  const auto make = [] { return Histogram(); };
  for (const int count : {0, 1, 9}) Damage(StoredForm(Filled(Histogram(), -3, count - 3)), make);
  Histogram fractions;
  for (const double value : {0.5, -1.5, 0.5}) {
    fractions.Add(value);
    Damage(StoredForm(fractions), make);
  }
  Damage(StoredForm(Filled(Histogram(), 1'000'000'000, 1'000'003'000)), make);
}

TEST(Damage, ToFrequentItems) {
  for (const int count : {0, 2, 17}) {
    Damage(StoredForm(Filled(Frequent(3), 0, count)),
           [] { return Frequent(Frequent::kSizes.most); });
  }
}

TEST(Damage, ToBloomFilters) {
  for (const int count : {0, 2, 99}) {
    Damage(StoredForm(Filled(Bloom(BloomShape::For(120, 0.01)), 0, count)), [] { return Bloom(); });
  }
}

TEST(Damage, ToIntegerSets) {
  Damage(StoredForm(Filled(Filled(IntegerSet(), -3, 3), 65'530, 65'540)),
         [] { return IntegerSet(); });
}

TEST(Damage, NamesTheFamilyThatWasGiven) {
  EXPECT_THAT([] { Hll::Read(StoredForm(Kll(8))); },
              IsRefused(ErrorCode::kData, "not a HyperLogLog sketch: it looks like a KLL"));
}

}  // namespace
}  // namespace quern::internal
