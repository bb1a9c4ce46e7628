#include "formats/result_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/os.h"
#include "base/text.h"
#include "base/version.h"

namespace gpuowl::inline formats {

namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::string_view, 4> WORK_TYPES{"PRP-3", "LL", "PM1", "Cert"};  // by TaskKind

// PrimeNet's number for the operating system.
#if defined(_WIN32)
constexpr int PORT = 4;
#elif defined(__APPLE__)
constexpr int PORT = 10;
#else
constexpr int PORT = 8;
#endif

Json decimals(const std::vector<mpz_class>& numbers) {
  Json list = Json::array();
  for (const mpz_class& number : numbers) { list.push_back(number.get_str()); }
  return list;
}

// Prime95's packing of saturating counts.
std::string errorCode(const ErrorCounts& errors) {
  const auto field = [](u64 count, int bits, int at) { return std::min(count, (u64{1} << bits) - 1) << at; };
  return fmt::format("{:08X}",
                     field(errors.jacobi, 4, 4) | field(errors.roundOff, 6, 8) | field(errors.gerbicz, 4, 20));
}

void addFindings(Json& line, const Task& task, const Result& result) {
  const std::string res64 = fmt::format("{:016x}", result.res64);
  switch (result.kind) {
    case TaskKind::prp:
      line.update({{"res64", res64}, {"res2048", result.res2048}, {"residue-type", result.residueType}});
      break;
    case TaskKind::ll: line.update({{"res64", res64}, {"shift-count", result.shift}}); break;
    case TaskKind::pm1:
      if (!result.factors.empty()) { line["factors"] = decimals(result.factors); }
      line["B1"] = result.b1;
      if (result.b2 > result.b1) { line["B2"] = result.b2; }
      break;
    case TaskKind::cert:
      line.update({{"sha3-hash", result.certHash}, {"squarings", task.squarings}, {"shift-count", result.shift}});
      break;
  }
  if (!task.knownFactors.empty()) { line["known-factors"] = decimals(task.knownFactors); }
  if (result.proof) {
    line["proof"] = {{"version", 2}, {"power", result.proof->power}, {"hashsize", 64}, {"md5", result.proof->md5}};
  }
}

void addErrors(Json& line, const Result& result) {
  const ErrorCounts& errors = result.errors;
  if (result.kind == TaskKind::prp || errors.gerbicz > 0) { line["errors"]["gerbicz"] = errors.gerbicz; }
  if (errors.jacobi > 0) { line["errors"]["Jacobi"] = errors.jacobi; }
  if (errors.roundOff > 0) { line["errors"]["Roundoff"] = errors.roundOff; }
  line["error-code"] = errorCode(errors);
}

// Bytes that are not UTF-8, as in a name from an old editor, become U+FFFD.
std::string oneLine(const Json& line) { return line.dump(-1, ' ', true, Json::error_handler_t::replace); }

}  // namespace

std::string formatResultLine(const Task& task, const Result& result, const Credit& credit, std::time_t time) {
  Json line;
  if (result.kind == TaskKind::pm1) {
    line["status"] = result.factors.empty() ? "NF" : "F";
  } else if (result.kind != TaskKind::cert) {
    line["status"] = result.prime ? "P" : "C";
  }
  line["exponent"] = task.exponent;
  line["worktype"] = WORK_TYPES.at(static_cast<std::size_t>(result.kind));
  addFindings(line, task, result);
  addErrors(line, result);
  line["fft-type"] = result.fftType;
  if (result.fftLength > 0) { line["fft-length"] = result.fftLength; }
  line["program"] = {{"name", PROGRAM_NAME}, {"version", programVersion()}, {"port", PORT}};
  for (const auto& [key, value] :
       {std::pair{"user", credit.user}, {"computer", credit.computer}, {"uid", credit.uid}}) {
    if (!value.empty()) { line[key] = value; }
  }
  line["timestamp"] = formatTime(os::utcTime(time), "%Y-%m-%d %H:%M:%S");
  return withAid(oneLine(line), task.aid);
}

std::string withAid(std::string_view line, const std::string& aid) {
  Json fields = Json::parse(line);
  fields.erase("aid");
  if (!aid.empty()) { fields["aid"] = aid; }
  return oneLine(fields);
}

Result parseVerdict(std::string_view line) try {
  const Json fields = Json::parse(line);
  const auto* type = std::ranges::find(WORK_TYPES, fields.at("worktype").get<std::string>());
  if (type == WORK_TYPES.end()) { throw std::invalid_argument("worktype"); }
  Result result;
  result.kind = static_cast<TaskKind>(type - WORK_TYPES.begin());
  result.prime = fields.value("status", "") == "P";
  for (const Json& factor : fields.value("factors", Json::array())) {
    result.factors.emplace_back(factor.get<std::string>(), 10);
  }
  return result;
} catch (const std::exception&) { throw InputError("not a result line"); }

}  // namespace gpuowl::inline formats
