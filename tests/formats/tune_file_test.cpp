#include "formats/tune_file.h"

#include <gtest/gtest.h>

namespace gpuowl::inline formats {

namespace {

const std::string LINE =
    "twopass-2\tNVIDIA H200\t580.95.05\tOpenCL\ttuned\tno-limits\t136279841\t114.5\tfp64:8x15x16:16x16x8:RUN=8";
const TuneEntry ENTRY{"NVIDIA H200", "580.95.05", "OpenCL", true, {}, 136279841, 114.5, "fp64:8x15x16:16x16x8:RUN=8"};

std::string lineWith(const std::string& from, const std::string& to) {
  return std::string(LINE).replace(LINE.find(from), from.size(), to);
}

TEST(TuneFile, IsReadAsItIsWritten) {
  EXPECT_EQ(parseTuneLine(LINE), ENTRY);
  EXPECT_EQ(formatTuneLine(ENTRY), LINE);

  TuneEntry hasty = ENTRY;
  hasty.thorough = false;
  hasty.limits = {"RUN=8", "fp64"};
  const std::string line = lineWith("tuned\tno-limits", "first-run\tRUN=8,fp64");
  EXPECT_EQ(parseTuneLine(line), hasty);
  EXPECT_EQ(formatTuneLine(hasty), line);
}

TEST(TuneFile, HasNoEntryInALineOfAnotherForm) {
  for (const std::string& line :
       {std::string("  160.2 512:15:512:201:0 # 143413741"), std::string(), lineWith("twopass-2", "twopass-1"),
        lineWith("\ttuned", ""), LINE + "\tmore", lineWith("136279841", "-1"), lineWith("114.5", "fast")}) {
    EXPECT_FALSE(parseTuneLine(line)) << line;
  }
}

}  // namespace

}  // namespace gpuowl::inline formats
