// The expected values are from Python's hashlib and zlib.
#include "base/hash.h"

#include <gtest/gtest.h>

namespace gpuowl::inline base {

TEST(Hash, MatchesOtherImplementations) {
  EXPECT_EQ(crc32Of("123456789"), 0xcbf43926);
  EXPECT_EQ(crc32Of("6789", crc32Of({}, crc32Of("12345"))), 0xcbf43926);
  EXPECT_EQ(toHex(md5("abc")), "900150983cd24fb0d6963f7d28e17f72");
  EXPECT_EQ(toHex(sha3("a", "bc")), "3a985da74fe225b2045c172d6bd390bd855f086e3e9d525b46bfe24511431532");
}

TEST(Hash, Blake2bHandlesEmptyWholeAndPartialBlocks) {
  EXPECT_EQ(blake2b64(""), 0xb4b2797457a0a6e4);
  EXPECT_EQ(blake2b64("abc"), 0x5995d533d814bbd8);
  EXPECT_EQ(blake2b64(std::string(128, 'x')), 0x224e1e874e31c90);
  EXPECT_EQ(blake2b64(std::string(300, 'x')), 0x1546d9cac139b512);
}

}  // namespace gpuowl::inline base
