#include "function/scalars/digests.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/bytes.h"
#include "base/integer.h"

namespace quern::internal {
namespace {

constexpr size_t kDigestBlock = 64;

// Pads the message with a one bit, zeros and its length in bits, and compresses each block.
template <typename State>
void CompressMessage(std::string_view message, uint64_t length_field, State& state,
                     void (*compress)(const char* block, State& state)) {
  for (; message.size() >= kDigestBlock; message.remove_prefix(kDigestBlock)) {
    compress(message.data(), state);
  }
  std::array<char, 2 * kDigestBlock> tail = {};
  *std::ranges::copy(message, tail.begin()).out = '\x80';
  const size_t end =
      CeilDiv(message.size() + 1 + sizeof(length_field), kDigestBlock) * kDigestBlock;
  std::memcpy(&tail[end - sizeof(length_field)], &length_field, sizeof(length_field));
  for (size_t at = 0; at < end; at += kDigestBlock) compress(&tail[at], state);
}

using Md5State = std::array<uint32_t, 4>;

void CompressMd5(const char* block, Md5State& state) {
  static const auto kSines = [] {
    std::array<uint32_t, 64> sines;
    for (int i = 0; i < 64; ++i)
      sines[i] = static_cast<uint32_t>(std::abs(std::sin(i + 1)) * 0x1p32);
    return sines;
  }();
  constexpr int kRotations[4][4] = {
      {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
  auto [a, b, c, d] = state;
#pragma GCC unroll 64
  for (size_t i = 0; i < 64; ++i) {
    const uint32_t mixes[] = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
    const size_t words[] = {i, 5 * i + 1, 3 * i + 5, 7 * i};
    const uint32_t sum =
        a + mixes[i / 16] + kSines[i] + LoadUnaligned<uint32_t>(block + words[i / 16] % 16 * 4);
    a = d;
    d = c;
    c = b;
    b += std::rotl(sum, kRotations[i / 16][i % 4]);
  }
  state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d};
}

// The first 32 bits of the fractions of the square or cube roots of the first primes.
template <size_t kCount>
constexpr std::array<uint32_t, kCount> RootsOfPrimes(int degree) {
  std::array<uint32_t, kCount> roots = {};
  size_t found = 0;
  for (unsigned n = 2; found < kCount; ++n) {
    unsigned factor = 2;
    while (n % factor != 0) ++factor;
    if (factor < n) continue;
    UInt128 root = 0;
    for (int bit = 36; bit >= 0; --bit) {
      const UInt128 next = root | UInt128{1} << bit;
      if (next * next * (degree == 3 ? next : 1) <= UInt128{n} << 32 * degree) root = next;
    }
    roots[found++] = static_cast<uint32_t>(root);
  }
  return roots;
}

using Sha256State = std::array<uint32_t, 8>;

void CompressSha256(const char* block, Sha256State& state) {
  using std::rotr;
  static constexpr auto kCubeRoots = RootsOfPrimes<64>(3);
  std::array<uint32_t, 64> w;
  for (size_t i = 0; i < 16; ++i) w[i] = __builtin_bswap32(LoadUnaligned<uint32_t>(block + 4 * i));
  for (size_t i = 16; i < 64; ++i) {
    w[i] = w[i - 16] + (rotr(w[i - 15], 7) ^ rotr(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] +
           (rotr(w[i - 2], 17) ^ rotr(w[i - 2], 19) ^ w[i - 2] >> 10);
  }
  Sha256State next = state;
  for (size_t i = 0; i < 64; ++i) {
    const auto [a, b, c, d, e, f, g, h] = next;
    const uint32_t t1 =
        h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + kCubeRoots[i] + w[i];
    const uint32_t t2 = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    next = {t1 + t2, a, b, c, d + t1, e, f, g};
  }
  for (size_t i = 0; i < state.size(); ++i) state[i] += next[i];
}

}  // namespace

std::string Md5Digest(std::string_view message) {
  Md5State state = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
  CompressMessage(message, message.size() * 8, state, CompressMd5);
  return {reinterpret_cast<const char*>(state.data()), sizeof(state)};
}

std::string Sha256Digest(std::string_view message) {
  constexpr Sha256State kSquareRoots = RootsOfPrimes<8>(2);
  Sha256State state = kSquareRoots;
  CompressMessage(message, __builtin_bswap64(message.size() * 8), state, CompressSha256);
  for (uint32_t& word : state) word = __builtin_bswap32(word);
  return {reinterpret_cast<const char*>(state.data()), sizeof(state)};
}

}  // namespace quern::internal
