// The checksums and hashes of the GIMPS formats.
#pragma once

#include <string>
#include <string_view>

#include "base/types.h"

namespace gpuowl::inline base {

// zlib's CRC-32. `before` is that of any bytes before these.
u32 crc32Of(std::string_view data, u32 before = 0);
// FIPS 202 SHA3-256 of `first` followed by `second`: 32 bytes.
std::string sha3(std::string_view first, std::string_view second = {});
// 16 bytes.
std::string md5(std::string_view data);
// BLAKE2b with a digest of 8 bytes, which GpuOwl 6 put in its LL savefiles.
u64 blake2b64(std::string_view data);
// Two lower-case digits for each byte, in order.
std::string toHex(std::string_view bytes);

}  // namespace gpuowl::inline base
