// First stages that go to other programs, and come from them.
#include "app/program.h"
#include "base/bigint.h"
#include "factor/export.h"
#include "formats/encoded.h"
#include "formats/foreign_pm1.h"
#include "formats/residue.h"
#include "run/task_test.h"

namespace gpuowl::factor {

namespace {

class Handing : public Program {
 protected:
  int gpuowlWith(std::string_view flags) const {
    const std::vector<std::string_view> words = split(flags, ' ');
    return gpuowl({words.begin(), words.end()});
  }
};

// GMP-ECM 7.0.5 wrote these lines, which have lost only their later fields. Its stage 2 finds a factor from each.
const std::string THEIR_CURVE =
    "METHOD=ECM; PARAM=0; SIGMA=102; B1=30; N=2^277-1; "
    "X=0x5801bdf46f67c0df1f07de2e7b3a9677988f98e6b0bbad5c39ba2349f76ce0781f0d6; CHECKSUM=2911617287;";
const std::string THEIR_OTHERS =
    "METHOD=ECM; PARAM=1; SIGMA=109; B1=30; N=2^277-1; "
    "X=0x7097488aac0b119209a7692fee48dfc6ead3eac3f12d99be3b3f3dde783831386c4f; CHECKSUM=1991062880;\r\n"
    "METHOD=ECM; PARAM=3; SIGMA=110; B1=30; N=2^277-1; "
    "X=0xda7792c7da73ce25392b2ceb28d55084639850408747a64ce026c84b22a21b0282755; CHECKSUM=2339079242;\r\n\r\n"
    "METHOD=P-1; B1=4; N=2^269-1; "
    "X=0x1357735a5d37b0b0f031adbd61a017085f3ca1bdeea4a739705dd7e8cc001fa94d15; CHECKSUM=1655564985;\r\n"
    "METHOD=P+1; B1=11; N=2^263-1; X=0x13c97ef1cf8bf38194411414aa23d5a4f0739779360ab0033046549cb99e7be75d; "
    "CHECKSUM=2127595549; X0=0x333333333333333333333333333333333333333333333333333333333333333334;";

TEST_F(Handing, OurCurvesGiveTheLinesOfGmpEcm) {
  EXPECT_EQ(gpuowlWith("-ecm 277 -B1 30 -B2 30 -sigma 102 -exportStage1 ours.txt"), 0);
  EXPECT_TRUE(get("ours.txt").starts_with(THEIR_CURVE)) << get("ours.txt");
  EXPECT_EQ(gpuowlWith("-ecm F7 -B1 300 -B2 300 -sigma 113 -curves 3 -exportStage1 fermat.txt"), 0);
  EXPECT_NE(
      get("fermat.txt").find("SIGMA=114; B1=300; N=2^128+1; X=0x523bfcc1b3bd67669d96616eefaccb9b; CHECKSUM=390100686;"),
      std::string::npos)
      << get("fermat.txt");
}

TEST_F(Handing, EachLineIsExportedOnceWhereverTheProcessDies) {
  for (const auto& [work, count] :
       {std::pair("Pminus1=1,2,1277,-1,50,50", 1), {"B1=30,B2=30,curves=3,sigma=7;ECM2=1277", 3}}) {
    const Words flags{"-exportStage1", "ours.txt"};
    crashEverywhere(
        flags, [&, line = work] { put("worktodo.txt", fmt::format("{}\n", line)); },
        [&, lines = count] {
          EXPECT_EQ(gpuowl(flags), 0);
          EXPECT_EQ(std::ranges::count(get("ours.txt"), '\n'), lines) << get("ours.txt");
        });
  }
}

TEST_F(Handing, AnExportAddsOnlyWhatTheFileLacks) {
  run::RunSettings settings;
  settings.exportFile = "ours.txt";
  const auto exported = [&](const std::string& before, const std::string& lines) {
    put("ours.txt", before);
    exportLines(lines, {SaveKind::ecm, {277}}, settings);
    return get("ours.txt");
  };
  EXPECT_EQ(exported("old", "a1;\na2;"), "old\na1;\na2;\n");
  EXPECT_EQ(exported("old\na1;\na", "a1;\na2;"), "old\na1;\na2;\n");
  EXPECT_EQ(exported("old\na1;\na2;\nb;\n", "a1;\na2;"), "old\na1;\na2;\nb;\n");
  EXPECT_EQ(exported("old\na1;\nb;\n", "a1;\na2;"), "old\na1;\nb;\na2;\n");
  EXPECT_EQ(exported("", "a2;"), "a2;\n");
}

TEST_F(Handing, TheLinesOfGmpEcmGiveTheirFactorsOnce) {
  put("theirs.txt", THEIR_CURVE + "\r\n" + THEIR_OTHERS);
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(gpuowlWith("-importStage1 theirs.txt -B2 3000"), 0);
    EXPECT_EQ(sorted(reported("factors")), Words({"[1121297]", "[1121297]", "[1121297]", "[13822297]", "[23671]"}));
  }
  EXPECT_EQ(reported("sigma"), Words({"102", "109", "110"}));
  EXPECT_NE(get("results.txt").find(R"("GMP-ECM-param3":{"sigma":110})"), std::string::npos);
  EXPECT_EQ(reported("start"), Words{"6/5"});
}

TEST_F(Handing, OurOwnLinesComeBackAsDoThoseOfRelease3) {
  for (const char* task : {"-ecm 277 -sigma 6 -B1 30", "-pm1 269 -B1 4", "-pp1 263,2 -B1 11"}) {
    EXPECT_EQ(gpuowlWith(fmt::format("{} -rB2 1 -exportStage1 ours.txt", task)), 0);
  }
  EXPECT_EQ(reported("status"), Words(3, "NF"));
  put("new/lines.txt", get("ours.txt"));
  put("old/lines.txt", get(GPUOWL_SOURCE "/tests/factor/release-3/resume.txt"));
  for (const std::string folder : {"new", "old"}) {
    EXPECT_EQ(gpuowl({"-dir", folder, "-importStage1", "lines.txt", "-B2", "3000"}), 0);
    EXPECT_EQ(sorted(reported("factors", folder + "/results.txt")), Words({"[1121297]", "[13822297]", "[23671]"}));
  }
}

TEST_F(Handing, ABadLineIsNamedBeforeAnyWork) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {replaced(THEIR_CURVE, "0x58", "0x59"), "its checksum is wrong, or it is cut short"},
      {THEIR_CURVE.substr(0, 80), "its checksum is wrong, or it is cut short"},
      {replaced(THEIR_CURVE, "PARAM=0", "PARAM=2"), "curves of PARAM=2 are not supported"},
      {replaced(THEIR_CURVE, "2^277-1", "10^71-1"), "N '10^71-1' is not 2^n - 1 or 2^n + 1"},
      {replaced(THEIR_CURVE, "2^277-1", "(2^277-1)/7"), "N divides 2^277 - 1 by what is no factor of it"},
      {"ECM2=1,2,277,-1,30", "METHOD= is missing"}};
  for (const auto& [line, cause] : cases) {
    put("theirs.txt", fmt::format("{}\n{}", THEIR_CURVE, line));
    EXPECT_EQ(gpuowlWith("-importStage1 theirs.txt"), 2);
    EXPECT_TRUE(said("theirs.txt:2: " + cause));
  }
  EXPECT_FALSE(has("results.txt"));
}

// 11173615097 divides 2^4133 - 1, and less 1 is 2^3 * 7 * 23 * 2099 * 4133. So it takes a B1 of 23.
constexpr u64 FOREIGN_P = 4133, FOREIGN_B1 = 20, FOREIGN_POWER = 232'792'560;  // lcm(1 ... 20)

mpz_class foreignStage1() { return powerMod(3, toBig(2 * FOREIGN_P * FOREIGN_POWER), Modulus{FOREIGN_P}.value()); }

// As Prime95 30.8 keeps a P-1 that is done.
std::string prime95File(const mpz_class& residue) {
  constexpr u32 DONE = 5, WORDS = FOREIGN_P / 32 + 1, HIGH_HALF_OF_ONE = 0x3ff00000;
  std::vector<u32> body{DONE, FOREIGN_B1, 0, FOREIGN_B1, 0, 1, WORDS};
  for (u32 i = 0; i < WORDS; ++i) { body.push_back(static_cast<u32>(low64(residue >> 32 * i))); }
  std::vector<u32> words{0x317a394b, 7, 0, HIGH_HALF_OF_ONE, 2, FOREIGN_P, ~0U, 0, 0, 0, 0, 0};
  words.push_back(std::accumulate(body.begin(), body.end(), WORDS));
  words.insert(words.end(), body.begin(), body.end());
  std::string bytes;
  for (std::size_t i = 0; i < 4 * words.size(); ++i) { bytes += static_cast<char>(words[i / 4] >> 8 * (i % 4)); }
  return bytes;
}

TEST_F(Handing, AFinishedStage1OfPrime95OrPrpllIsExtendedAndLeftAsItWas) {
  const std::string prpllFile = "OWL P1 2 N=1*2^4133-1 B1=20 B2=20 k=41 bits=41 err=0 time=5.000000\n" +
                                encodeResidue(foreignStage1(), FOREIGN_P);
  for (const auto& [path, content] : {std::pair("prime95/m0004133", prime95File(foreignStage1())),
                                      std::pair("prpll/p1-4133/4133-000000041.p1", prpllFile)}) {
    const std::string folder(split(path, '/').front());
    put(path, content);
    EXPECT_EQ(gpuowl({"-dir", folder, "-pm1", "4133", "-B1", "23", "-B2", "2099"}), 0);
    EXPECT_TRUE(said(fmt::format("has a finished stage 1 with B1=20 in {}, which passes its checks", path)));
    EXPECT_EQ(reported("factors", folder + "/results.txt"), Words{"[11173615097]"});
    EXPECT_EQ(get(path), content);
  }
  EXPECT_EQ(log().find("B1=23, B2=2099; 46 bits"), std::string::npos) << "a whole stage 1";
}

TEST_F(Handing, AWrongStage1IsNamedAndTheWorkStartsAfresh) {
  const mpz_class number = Modulus{FOREIGN_P}.value();
  std::string damaged = prime95File(foreignStage1());
  damaged[100] ^= 1;
  for (const auto& [content, cause] :
       {std::pair(damaged, "its checksum is wrong"), std::pair(damaged.substr(0, 200), "it is cut short"),
        std::pair(prime95File(number - foreignStage1()), "its residue fails the Jacobi check")}) {
    removePath(root / "run");
    put("run/m0004133", content);
    EXPECT_EQ(gpuowlWith("-dir run -pm1 4133 -B1 23 -B2 2099"), 0);
    EXPECT_TRUE(said(fmt::format("m0004133: {}; it is left alone", cause)));
    EXPECT_EQ(reported("factors", "run/results.txt"), Words{"[11173615097]"});
  }

  put("m0004133", prime95File(25 * foreignStage1() % number));
  EXPECT_EQ(gpuowlWith("-pm1 4133 -B1 23 -B2 23 -factors 11173615097"), 0);
  EXPECT_TRUE(said("its residue is wrong modulo the known factor 11173615097"));
}

TEST(Prime95Names, HaveALetterForTheMillionsFrom10To80) {
  EXPECT_EQ(prime95Pm1Name(13'009), "m0013009");
  EXPECT_EQ(prime95Pm1Name(12'345'701), "mC345701");
  EXPECT_EQ(prime95Pm1Name(86'000'009), "m86000009");
}

}  // namespace

}  // namespace gpuowl::factor
