#include "base/hash.h"

#include <fmt/core.h>
#include <nettle/md5.h>
#include <nettle/sha3.h>
#include <zlib.h>

#include <array>
#include <bit>

namespace gpuowl::inline base {

namespace {

const u8* bytesOf(std::string_view data) { return reinterpret_cast<const u8*>(data.data()); }

// BLAKE2b follows RFC 7693. Nettle lacks it.
using BlakeState = std::array<u64, 8>;
constexpr std::size_t BLAKE_BLOCK_BYTES = 128;
constexpr BlakeState BLAKE_START = {0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
                                    0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};
// Lists of indices, one in each hex digit from the left.
constexpr std::array<u64, 10> BLAKE_WORD_ORDER = {
    0x0123456789abcdef, 0xea489fd61c02b753, 0xb8c052fdae367194, 0x7931dcbe265a40f8, 0x905724afe1bc683d,
    0x2c6a0b834d75fe19, 0xc51fed4a0763928b, 0xdb7ec13950f4862a, 0x6fe9b308c2d714a5, 0xa2847615fb9e3cd0};
constexpr std::array<u32, 8> BLAKE_LANES = {0x048c, 0x159d, 0x26ae, 0x37bf, 0x05af, 0x16bc, 0x278d, 0x349e};

void blakeCompress(BlakeState& state, std::string_view block, u64 bytesSoFar, bool last) {
  std::array<u64, 16> words{};
  for (std::size_t i = 0; i < block.size(); ++i) { words[i / 8] |= u64{bytesOf(block)[i]} << (i % 8 * 8); }
  std::array<u64, 16> v{};
  for (int i = 0; i < 8; ++i) {
    v[i] = state[i];
    v[i + 8] = BLAKE_START[i];
  }
  v[12] ^= bytesSoFar;
  if (last) { v[14] = ~v[14]; }

  for (int round = 0; round < 12; ++round) {
    u64 order = BLAKE_WORD_ORDER[round % 10];
    for (const u32 lane : BLAKE_LANES) {
      u64 &a = v[lane >> 12], &b = v[lane >> 8 & 15], &c = v[lane >> 4 & 15], &d = v[lane & 15];
      for (const bool first : {true, false}) {
        order = std::rotl(order, 4);
        a += b + words[order & 15];
        d = std::rotr(d ^ a, first ? 32 : 16);
        c += d;
        b = std::rotr(b ^ c, first ? 24 : 63);
      }
    }
  }
  for (int i = 0; i < 8; ++i) { state[i] ^= v[i] ^ v[i + 8]; }
}

}  // namespace

u32 crc32Of(std::string_view data) { return static_cast<u32>(crc32_z(0, bytesOf(data), data.size())); }

std::string sha3(std::string_view first, std::string_view second) {
  sha3_256_ctx context{};
  sha3_256_init(&context);
  sha3_256_update(&context, first.size(), bytesOf(first));
  sha3_256_update(&context, second.size(), bytesOf(second));
  std::string digest(SHA3_256_DIGEST_SIZE, '\0');
  sha3_256_digest(&context, digest.size(), reinterpret_cast<u8*>(digest.data()));
  return digest;
}

std::string md5(std::string_view data) {
  md5_ctx context{};
  md5_init(&context);
  md5_update(&context, data.size(), bytesOf(data));
  std::string digest(MD5_DIGEST_SIZE, '\0');
  md5_digest(&context, digest.size(), reinterpret_cast<u8*>(digest.data()));
  return digest;
}

u64 blake2b64(std::string_view data) {
  BlakeState state = BLAKE_START;
  state[0] ^= 0x01010008;  // sequential, no key, 8 bytes
  std::size_t done = 0;
  do {
    const std::string_view block = data.substr(done, BLAKE_BLOCK_BYTES);
    done += block.size();
    blakeCompress(state, block, done, done == data.size());
  } while (done < data.size());
  return state[0];
}

std::string toHex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) { hex += fmt::format("{:02x}", static_cast<u8>(byte)); }
  return hex;
}

}  // namespace gpuowl::inline base
