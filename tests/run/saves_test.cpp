// No lost work: stops, damaged savefiles, full disks and other programs' files.
#include <atomic>

#include "formats/encoded.h"
#include "primality/test.h"
#include "run/task_test.h"

namespace gpuowl::run {

namespace {

class Saving : public TaskTest {
 protected:
  // D(k) for blocks of 200.
  static mpz_class product(u64 p, u64 k) {
    mpz_class exponent;
    for (u64 i = 0; i < k; i += 200) { exponent += mpz_class(1) << i; }
    return powerMod(3, exponent, Modulus{p}.value());
  }

  void fillDisk() {
    setFileHook([this](FileStep step, const auto&) {
      if (diskFull && step == FileStep::write) { throw std::system_error(ENOSPC, std::generic_category()); }
    });
  }

  std::atomic<bool> diskFull = true;
};

TEST_F(Saving, APrpSavefileStartsWithPrpllsHeaderAndBody) {
  runFor(prp(9697), 801);
  const std::string content = get("9697/9697-000001000.prp");
  EXPECT_TRUE(content.starts_with("OWL PRP 13 N=1*2^9697-1 k=1000 block=200 res64=7fdb0dfedb322d19 err=0 time="));
  EXPECT_EQ(content.substr(content.find('\n') + 1, 12), toBytes(2827208754, 4) + toBytes(toBig(0x96e4c52522371f4a), 8));
  const run::TaskState state = primality::taskState(prp(9697), settings);
  EXPECT_EQ(state.iteration, 1000);
  EXPECT_EQ(state.total, 9697);
  EXPECT_GT(state.seconds, 0);
}

TEST_F(Saving, StopsAnywhereLeadToTheSameResultAndProof) {
  settings.proofPower = 3;
  for (const Task& task : {prp(1277), ll(1277)}) {
    const Result expected = finish(task);
    for (const u64 stride : {331, 487, 1009}) {
      work::cleanUp(task, expected, settings);
      std::optional<Result> result;
      // Each run gets further than the last, as a proof is built from its start.
      for (u64 last = stride; !result; last += stride / 3) { result = runUntilOperation(task, last); }
      EXPECT_EQ(result->res64, expected.res64);
      EXPECT_EQ(result->errors.total(), 0);
      if (expected.proof) { EXPECT_EQ(result->proof.value().md5, expected.proof->md5); }
    }
  }
}

TEST_F(Saving, AnLlStopLosesNoIteration) {
  EXPECT_FALSE(runUntilOperation(ll(1277), 2 + 300));  // the start is loaded and read back
  EXPECT_EQ(savefile("ll-1277/1277-000000300.ll").residue, llTerm(1277, 300));
}

TEST_F(Saving, AStopOnASlowDeviceDoesNotWaitForTheEndOfTheBlock) {
  settings.block = MAX_BLOCK;
  FaultyEngines slow({9697});
  slow.onOperation = [](u64 operation) {
    if (operation != 120) { return; }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    requestStop();
  };
  EXPECT_FALSE(run(prp(9697), slow));
  EXPECT_LT(slow.operations, 140);
  EXPECT_GT(fieldOf(savefile("9697/9697-unverified.prp").trailer, "ahead"), 80);
}

class TimedSave : public TaskTest {
 protected:
  // What a test of 599 leaves when it saves as often as it may, and is killed. The squarings of checks and saves count.
  Savefile leftAfter(u64 squarings, std::chrono::milliseconds earlyDelay) {
    settings.saveSeconds = 0;
    settings.proofPower = 0;
    FaultyEngines dying({599});
    dying.onOperation = [&](u64 /*operation*/) {
      if (dying.squarings == 20) { std::this_thread::sleep_for(std::exchange(earlyDelay, {})); }
      if (dying.squarings == squarings) { throw std::logic_error("killed"); }
    };
    EXPECT_THROW(run(prp(599), dying), std::logic_error);
    return savefile("599/599-unverified.prp");
  }

  void expectToResume() {
    settings.saveSeconds = 300;
    const Result result = finish(prp(599));
    EXPECT_TRUE(said("resumes from 599/599-unverified.prp"));
    EXPECT_EQ(result.res64, prpRes64(599));
    EXPECT_EQ(result.errors.total(), 0);
    EXPECT_FALSE(has("599/599-unverified.prp"));
  }
};

TEST_F(TimedSave, WaitsForTheEndOfAQuickBlockAndResumesThere) {
  const Savefile file = leftAfter(230, {});
  EXPECT_EQ(file.iteration, 150);
  EXPECT_FALSE(file.trailer.contains("aheadResidue"));
  expectToResume();
}

TEST_F(TimedSave, LeavesAForeignFileOfItsNameAlone) {
  const std::string later = "OWL PRP 14 N=1*2^599-1 k=100\n";
  put("599/599-unverified.prp", later);
  EXPECT_THROW(leftAfter(230, {}), ForeignSavefile);
  EXPECT_EQ(savefile("599/599-unverified0.prp").iteration, 150);
  const Result result = finish(prp(599));
  EXPECT_TRUE(said("resumes from 599/599-unverified0.prp"));
  EXPECT_EQ(result.res64, prpRes64(599));
  work::cleanUp(prp(599), result, settings);
  EXPECT_EQ(contents("599"), (std::map<std::string, std::string>{{"599-unverified.prp", later}}));
}

TEST_F(TimedSave, OnASlowDeviceComesInMidBlockAndResumesThere) {
  const Savefile file = leftAfter(350, std::chrono::seconds(1));
  EXPECT_EQ(file.iteration, 50);
  EXPECT_EQ(file.trailer.at("aheadResidue"), prpTerm(599, 50 + fieldOf(file.trailer, "ahead")));
  expectToResume();
}

TEST_F(Saving, AnErrorInAnUnverifiedSaveCostsOnlyThatSave) {
  runFor(prp(1277), 400);
  Savefile file = savefile("1277/1277-000000400.prp");
  file.trailer["ahead"] = 7;
  file.trailer["aheadResidue"] = prpTerm(1277, 407) + 1;
  put("1277/1277-unverified.prp", encodeSavefile(file));
  const Result result = finish(prp(1277));
  EXPECT_EQ(result.res64, prpRes64(1277));
  EXPECT_EQ(result.errors.gerbicz, 1);
  EXPECT_TRUE(said("resumes from 1277/1277-000000400.prp"));
}

TEST_F(Saving, KeepsOnlyTheNewestFiles) {
  settings.savefilesKept = 2;
  for (int i = 0; i < 4; ++i) { runFor(prp(1277), 200); }
  EXPECT_EQ(contents("1277").size(), 2);
  EXPECT_TRUE(has("1277/1277-000000600.prp") && has("1277/1277-000000800.prp"));
}

TEST_F(Saving, ADamagedFileIsNamedAndSetAsideAndTheNextOneUsed) {
  for (const auto& [task, folder, extension] : {std::tuple(prp(1277), "1277", "prp"), {ll(1277), "ll-1277", "ll"}}) {
    runFor(task, 200);
    runFor(task, 200);
    const std::string path = fmt::format("{}/1277-000000400.{}", folder, extension);
    const std::string good = get(path);
    std::vector<std::string> damaged = {"", good.substr(0, 30), good.substr(0, good.size() - 1), good + '\0',
                                        good + std::string(2 << 20, 'x')};
    for (const std::size_t at : {good.find("k=") + 2, good.find("time=") + 5, std::size_t{150}, good.size() - 9}) {
      damaged.emplace_back(good)[at] ^= 2;
    }
    for (const std::string& content : damaged) {
      put(path, content);
      runFor(task, 200);
      EXPECT_EQ(get(path + ".bad"), content);
      EXPECT_EQ(savefile(path).residue, decodeSavefile(good).residue);
    }
    EXPECT_TRUE(said(path + ": its checksum is wrong; set aside"));
    EXPECT_EQ(finish(task).errors.total(), 0);
  }
}

TEST_F(Saving, SaysSoWhenEveryFileIsDamaged) {
  for (const auto& [task, folder] : {std::pair(prp(599), "599"), {ll(607), "ll-607"}}) {
    runFor(task, 200);
    for (auto [name, content] : contents(folder)) { put(folder + ('/' + name), content.replace(5, 1, "?")); }
    EXPECT_EQ(finish(task).prime, task.modulus.exponent == 607);
    EXPECT_TRUE(said(fmt::format("{} has no savefile left to go on from, and starts from 0", task.modulus)));
  }
  EXPECT_FALSE(said("left alone"));
}

TEST_F(Saving, AWrongResidueUnderARightChecksumIsSetAside) {
  runFor(prp(1277), 600);
  const Savefile good = savefile("1277/1277-000000600.prp");
  Savefile wrong = good, zero = good, otherBlock = good, beyond = good;
  wrong.residue ^= mpz_class(1) << 1000;
  zero.residue = zero.res64 = 0;
  otherBlock.block = 300;
  beyond.trailer["ahead"] = 200;
  for (const Savefile& file : {wrong, zero, otherBlock, beyond}) {
    put("1277/1277-000000600.prp", encodeSavefile(file));
    runFor(prp(1277), 200);
    EXPECT_EQ(get("1277/1277-000000600.prp.bad"), encodeSavefile(file));
    EXPECT_EQ(savefile("1277/1277-000000600.prp").residue, good.residue);
  }
}

TEST_F(Saving, AFullDiskIsAWarningWhileWorkGoesOn) {
  settings.proofPower = 4;
  runFor(prp(1277), 200);
  const auto before = contents("1277");
  fillDisk();
  FaultyEngines engines({1277});
  engines.onOperation = [&](u64 operation) {
    if (operation != 1900) { return; }
    EXPECT_TRUE(eventually([&] { return said("1277-000000600.prp: cannot write: No space left"); }));
    EXPECT_EQ(get("1277/1277-000000200.prp"), before.at("1277-000000200.prp"));
    diskFull = false;
  };
  const Result result = finish(prp(1277), engines);
  EXPECT_EQ(result.res64, prpRes64(1277));
  EXPECT_EQ(result.proof.value().power, 4);
  EXPECT_FALSE(said("recomputing"));
}

TEST_F(Saving, AStopThatCannotBeSavedIsAnError) {
  fillDisk();
  settings.iterations = 200;
  EXPECT_THROW(run(prp(1277)), FileError);
  EXPECT_THROW(run(ll(1277)), FileError);
}

TEST_F(Saving, APrimeResumedJustBeforeItsEndIsAnnouncedAndKeepsItsSavefiles) {
  for (const auto& [task, shift] : {std::pair(prp(1279), 0), {ll(1279), 0}, {ll(607), 100}}) {
    settings.shift = shift;
    runFor(task, task.kind == TaskKind::prp ? 1200 : task.modulus.exponent - 4);
    const Result result = finish(task);
    EXPECT_TRUE(result.prime);
    work::cleanUp(task, result, settings);
    EXPECT_GE(listSavefiles(settings, primality::saveIdOf(task, settings)).at(0).header->iteration,
              task.modulus.exponent - 100);
  }
  EXPECT_TRUE(said("*** 2^607 - 1 IS PRIME"));
  EXPECT_TRUE(said("*** 2^1279 - 1 IS A PROBABLE PRIME"));
}

TEST_F(Saving, CleanUpLeavesOnlyTheProofUnlessAskedToKeepMore) {
  settings.proofPower = 2;
  settings.tmpDir = "scratch";
  const Result result = finish(prp(599));
  settings.keepProofResidues = true;
  work::cleanUp(prp(599), result, settings);
  EXPECT_FALSE(has("599"));
  EXPECT_EQ(listFolder("scratch/599/proof").size(), 3);
  settings.keepProofResidues = false;
  work::cleanUp(prp(599), result, settings);
  EXPECT_TRUE(listFolder("scratch").empty());
  EXPECT_TRUE(has("proof/599-2.proof"));
  settings.keepFiles = true;
  work::cleanUp(prp(601), finish(prp(601)), settings);
  EXPECT_TRUE(has("601"));
}

TEST_F(Saving, ResumesThePrpFilesOfPrpllAndGpuOwl) {
  const std::string words = toBytes(product(1277, 600), residueWordBytes({1277}));
  const std::string fields = fmt::format("1277 600 200 {:016x}", low64(prpTerm(1277, 600)));
  const std::string prpll =
      fmt::format("OWL PRP 13 N=1*2^1277-1 k=600 block=200 res64={} err=2 time=1.500000\n", fields.substr(13));
  const std::vector<std::tuple<std::string, std::string, u64>> files = {
      {"1277/1277-000000600.prp", prpll + crcBytes(words) + words, 2},
      {"1277/1277-unverified.prp", prpll + crcBytes(words) + words, 2},
      {"1277/1277-000000600.prp", fmt::format("OWL PRP 12 {} 3 {}\n{}", fields, crc32Of(words), words), 3},
      {"1277/1277-000000600.prp", fmt::format("OWL PRP 11 {} 4 100 144 0 7 1\n{}more", fields, words), 4},
      {"1277/1277.owl", fmt::format("OWL PRP 10 {} 5\n{}", fields, words), 5},
      {"1277/1277-old.owl", fmt::format("OWL PRP 9 {}\n{}", fields, words), 0}};
  for (const auto& [path, content, errors] : files) {
    put(path, content);
    EXPECT_EQ(primality::taskState(prp(1277), settings).iteration, 600);
    const Result result = finish(prp(1277));
    EXPECT_EQ(result.res64, prpRes64(1277));
    EXPECT_EQ(result.errors.gerbicz, errors);
    EXPECT_TRUE(said("resumes from " + path));
    work::cleanUp(prp(1277), result, settings);
    EXPECT_FALSE(has("1277"));
  }
  EXPECT_FALSE(said("set aside"));
}

TEST_F(Saving, ResumesTheLlFilesOfPrpllAndGpuOwlWithoutAShift) {
  const std::string words = toBytes(llTerm(1277, 600), residueWordBytes({1277}));
  const u64 hash = blake2b64(toBytes(1277, 4) + toBytes(600, 4) + words);
  const std::vector<std::pair<std::string, std::string>> files = {
      {"ll-1277/1277-000000600.ll", "OWL LL 13 N=1*2^1277-1 k=600 time=1.500000\n" + crcBytes(words) + words},
      {"ll-1277/1277-000000600.ll", fmt::format("OWL LL 1 E=1277 k=600 CRC={}\n{}", crc32Of(words), words)},
      {"1277/1277.ll.owl", fmt::format("OWL LL 1 1277 600 0 {:x}\n{}", hash, words)}};
  for (const auto& [path, content] : files) {
    put(path, content);
    const Result result = finish(ll(1277));
    EXPECT_EQ(result.res64, low64(llTerm(1277, 1275)));
    EXPECT_EQ(result.shift, 0);
    work::cleanUp(ll(1277), result, settings);
    EXPECT_FALSE(has(path));
  }
}

TEST_F(Saving, AFileThatOnlyAnotherProgramCanResumeIsNamedAndOutlastsTheTask) {
  settings.savefilesKept = 1;
  put("M1277.cert", toBytes(3, residueBytes({1277})));
  const std::string body = encodeResidue(5, 1277);
  const std::vector<std::tuple<Task, std::string, std::string>> files = {
      {cert(1277, 1000), "cert-1277/1277-000000400.cert",
       "OWL CERT 1 N=1*2^1277-1 k=400 squarings=1000 time=12.500000\n" + body},
      {prp(1277), "1277/1277-000000400.prp", "OWL PRP 14 N=1*2^1277-1 k=400\n" + body},
      {prp(1277), "1277/1277.owl", "OWL 7 1277 400 200 0\n" + body},
      {ll(1277), "ll-1277/1277-000000400.ll", "OWL LL 13 N=1*2^1277-1 k=400 shift=5 time=1.5\n" + body},
      {prp(1277), "p1277", body},
      {ll(1277), "q1277", body},
      {ll(1277), "c1277", body}};
  for (const auto& [task, path, content] : files) {
    put(path, content);
    runFor(task, 400);
    work::cleanUp(task, finish(task), settings);
    EXPECT_TRUE(said("note: " + path));
    EXPECT_EQ(get(path), content) << path;
  }
  EXPECT_FALSE(said("set aside"));

  put("worker-0/61/61-000000050.prp", body);
  finish(prp(61));
  EXPECT_TRUE(said("moved the savefiles of an earlier PRPLL from worker-0/61 to 61"));
}

TEST_F(Saving, WorkOfOneExponentThatDiffersKeepsItsOwnFiles) {
  const Task overOne = cofactor(1063, {1485761479}, 1), ofType2 = cofactor(1063, {1485761479}, 2);
  put("M1063.cert", toBytes(3, residueBytes({1063})));
  for (const auto& [first, second] : {std::pair(overOne, ofType2), {cert(1063, 1000), cert(1063, 900)}}) {
    const Result expected = finish(first);
    removeFolders();
    runFor(first, 600);
    work::cleanUp(second, finish(second), settings);
    put("M1063.cert", toBytes(3, residueBytes({1063})));
    EXPECT_EQ(primality::taskState(first, settings).iteration, 600);
    const Result result = finish(first);
    EXPECT_EQ(result.res2048 + result.certHash, expected.res2048 + expected.certHash);
  }
  EXPECT_FALSE(said("set aside"));
}

TEST_F(Saving, AnImportIsCheckedAgainstItsNameAndByJacobi) {
  const std::string body = encodeResidue(llTerm(1277, 600), 1277);
  put("ll-1277/1277-000000600.ll", "OWL LL 13 N=1*2^1277-1 k=700 time=1.5\n" + body);
  put("ll-1277/1277-000000500.ll", "OWL LL 13 N=1*2^1277-1 k=500 time=1.5\n" + encodeResidue(2, 1277));
  put("ll-1277/1277-000000400.ll", "OWL LL 13 N=1*2^1279-1 k=400 time=1.5\n" + body);
  EXPECT_EQ(finish(ll(1277)).res64, low64(llTerm(1277, 1275)));
  EXPECT_TRUE(said("600.ll: its name and its header give different iterations"));
  EXPECT_TRUE(said("500.ll: it fails the Jacobi check"));
  EXPECT_TRUE(said("400.ll: it belongs to another task"));
}

}  // namespace

}  // namespace gpuowl::run
