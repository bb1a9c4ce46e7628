// Residues as files hold them: little-endian bytes, padded with zeros.
#pragma once

#include <gmpxx.h>

#include <string>
#include <string_view>

#include "base/files.h"
#include "base/types.h"

namespace gpuowl::inline formats {

// A file that claims a larger exponent is refused.
constexpr u64 MAX_FILE_EXPONENT = u64{1} << 37;

// Proofs and Cert files use whole bytes; savefiles and proof residues use whole 32-bit words.
constexpr u64 residueBytes(u64 exponent) { return (exponent + 7) / 8; }
constexpr u64 residueWordBytes(u64 exponent) { return (exponent + 31) / 32 * 4; }

// `value` is not negative and fits `size` bytes.
void putInteger(const Sink& put, const mpz_class& value, u64 size);
std::string toBytes(const mpz_class& value, u64 size);
mpz_class fromBytes(std::string_view bytes);

// The CRC-32 of `bytes`, as four bytes.
std::string crcBytes(std::string_view bytes);

// A CRC and then the words: a savefile's body, and a whole proof residue file.
void putResidue(const Sink& put, const mpz_class& value, u64 exponent);
// Also takes the CRC after the words, as GpuOwl writes it. Throws InputError with the cause alone.
mpz_class decodeResidue(std::string_view content, u64 exponent);

}  // namespace gpuowl::inline formats
