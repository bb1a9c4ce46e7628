#include "base/hash.h"

#include <blake2.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nettle/md5.h>
#include <nettle/sha3.h>
#include <zlib.h>

#include <array>
#include <bit>
#include <type_traits>

namespace gpuowl::inline base {

namespace {

const u8* bytesOf(std::string_view data) { return reinterpret_cast<const u8*>(data.data()); }

// Nettle's digest functions take a length up to version 3, and none from version 4.
template <typename Context, typename Finish>
std::string digestOf(Context& context, Finish finish, size_t bytes) {
  std::string digest(bytes, '\0');
  auto* const to = reinterpret_cast<u8*>(digest.data());
  if constexpr (std::is_invocable_v<Finish, Context*, u8*>) {
    finish(&context, to);
  } else {
    finish(&context, bytes, to);
  }
  return digest;
}

}  // namespace

u32 crc32Of(std::string_view data, u32 before) {
  if (data.empty()) { return before; }  // zlib starts afresh when it is given a null pointer
  return static_cast<u32>(crc32_z(before, bytesOf(data), data.size()));
}

std::string sha3(std::string_view first, std::string_view second) {
  sha3_256_ctx context{};
  sha3_256_init(&context);
  sha3_256_update(&context, first.size(), bytesOf(first));
  sha3_256_update(&context, second.size(), bytesOf(second));
  return digestOf(context, sha3_256_digest, SHA3_256_DIGEST_SIZE);
}

std::string md5(std::string_view data) {
  md5_ctx context{};
  md5_init(&context);
  md5_update(&context, data.size(), bytesOf(data));
  return digestOf(context, md5_digest, MD5_DIGEST_SIZE);
}

u64 blake2b64(std::string_view data) {
  std::array<u8, sizeof(u64)> digest{};
  blake2b(digest.data(), data.data(), nullptr, digest.size(), data.size(), 0);
  return std::bit_cast<u64>(digest);
}

std::string toHex(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(bytesOf(bytes), bytesOf(bytes) + bytes.size(), ""));
}

}  // namespace gpuowl::inline base
