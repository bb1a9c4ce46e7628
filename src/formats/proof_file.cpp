#include "formats/proof_file.h"

#include <fmt/core.h>

#include <charconv>

#include "base/bigint.h"
#include "base/errors.h"
#include "formats/residue.h"

namespace {

// Removes a line that starts with `key` from `text`, and returns the rest of that line.
std::string_view takeLine(std::string_view& text, std::string_view key) {
  const std::size_t end = text.find('\n');
  if (end == std::string_view::npos || !text.starts_with(key)) {
    throw InputError(fmt::format("not a proof file: its header lacks \"{}\"", key));
  }
  const std::string_view value = text.substr(key.size(), end - key.size());
  text.remove_prefix(end + 1);
  return value;
}

u64 numberIn(std::string_view text, std::string_view name, u64 lowest, u64 highest) {
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < lowest || value > highest) {
    throw InputError(fmt::format("its {} is not a number from {} to {}", name, lowest, highest));
  }
  return value;
}

// Removes the part of `text` up to its first slash, and that slash.
std::string_view takePart(std::string_view& text) {
  const std::string_view part = text.substr(0, text.find('/'));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

}  // namespace

std::string encodeProofHeader(const ProofHeader& header) {
  std::string text = fmt::format("PRP PROOF\nVERSION=2\nHASHSIZE={}\nPOWER={}\nNUMBER=M{}", header.hashBits,
                                 header.power, header.exponent);
  for (const mpz_class& factor : header.factors) { text += '/' + factor.get_str(); }
  return text + '\n';
}

ProofHeader decodeProofHeader(std::string_view start, u64 fileBytes) {
  std::string_view rest = start = start.substr(0, MAX_PROOF_HEADER_BYTES);
  ProofHeader header;
  takeLine(rest, "PRP PROOF");
  if (takeLine(rest, "VERSION=") != "2") { throw InputError("only proofs of version 2 can be verified"); }
  header.hashBits = static_cast<int>(numberIn(takeLine(rest, "HASHSIZE="), "hash size", 32, 64));
  const std::string_view power = takeLine(rest, "POWER=");
  if (power.find('x') != std::string_view::npos) { throw InputError("a proof in several parts cannot be verified"); }
  header.power = static_cast<int>(numberIn(power, "power", 1, 15));
  if (rest.starts_with("BASE=") && takeLine(rest, "BASE=") != "3") { throw InputError("its base is not 3"); }

  std::string_view number = takeLine(rest, "NUMBER=M");
  header.exponent = numberIn(takePart(number), "exponent", 3, MAX_FILE_EXPONENT);
  if (mpz_probab_prime_p(toBig(header.exponent).get_mpz_t(), 25) == 0) {
    throw InputError("its exponent is not prime");
  }
  while (!number.empty()) {
    const std::string factor(takePart(number));
    if (factor.empty() || factor.find_first_not_of("0123456789") != std::string::npos) {
      throw InputError("a factor in its header is not a number");
    }
    header.factors.emplace_back(factor, 10);
  }

  const u64 expectedBytes = start.size() - rest.size() + (header.power + 1) * residueBytes(header.exponent);
  if (fileBytes != expectedBytes) {
    throw InputError(fmt::format("it has {} bytes where its header calls for {}", fileBytes, expectedBytes));
  }
  return header;
}

std::string_view proofResidue(std::string_view content, const ProofHeader& header, int index) {
  const u64 size = residueBytes(header.exponent);
  return content.substr(content.size() - (header.power + 1 - index) * size, size);
}
