#include "formats/resume_line.h"

#include <fmt/format.h>

#include <array>
#include <fstream>
#include <map>

#include "base/bigint.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/stop.h"
#include "base/text.h"
#include "base/version.h"
#include "formats/task.h"
#include "formats/work_line.h"

namespace gpuowl::inline formats {

namespace {

constexpr u64 CHECKSUM_PRIME = 4'294'967'291;
constexpr u64 MOST_BITS_DIVIDED_OUT = 16'384;  // of a number that is written out
constexpr u64 LARGEST_DENOMINATOR = 1000;      // of a start of P+1 that is still recognised as a fraction

using ResumeFields = std::map<std::string, std::string_view>;

mpz_class cofactorOf(const Task& task) { return task.modulus.value() / task.knownProduct(); }

mpz_class checksumOf(const ResumeLine& line, const mpz_class& number) {
  const mpz_class prime = toBig(CHECKSUM_PRIME);
  mpz_class product = toBig(line.task.b1) * (number % prime) * (line.x % prime);
  if (line.task.kind == TaskKind::ecm) { product *= toBig(line.seed.sigma) * toBig(line.seed.family + 1); }
  return product % prime;
}

std::string_view fieldIn(const ResumeFields& fields, const std::string& name) {
  const auto field = fields.find(name);
  if (field == fields.end()) { throw InputError(fmt::format("{}= is missing, as in no resume line", name)); }
  return field->second;
}

// In decimal, or in hex after 0x.
mpz_class integerIn(std::string_view name, std::string_view text) {
  const bool isHex = lowerCase(text.substr(0, 2)) == "0x";
  mpz_class value;
  if (value.set_str(std::string(text.substr(isHex ? 2 : 0)), isHex ? 16 : 10) != 0 || value < 0) {
    throw InputError(fmt::format("{} {} is not a whole number", name, excerpt(text)));
  }
  return value;
}

u64 wholeIn(const ResumeFields& fields, const std::string& name, u64 least, u64 most) {
  const mpz_class value = integerIn(name, fieldIn(fields, name));
  if (value < toBig(least) || value > toBig(most)) {
    throw InputError(fmt::format("{} {} is not from {} to {}", name, excerpt(fieldIn(fields, name)), least, most));
  }
  return low64(value);
}

// The first 2^n - 1 or 2^n + 1 that the number divides.
void recognise(const mpz_class& number, Task& task) {
  const u64 bits = mpz_sizeinbase(number.get_mpz_t(), 2);
  mpz_class power = mpz_class(1) << (bits - 1);
  for (u64 n = bits - 1; number > 3 && n < bits + MOST_BITS_DIVIDED_OUT; ++n, power <<= 1) {
    if (power >= number) { power -= number; }
    if (power != 1 && power + 1 != number) { continue; }
    task.modulus = {n, power == 1 ? -1 : 1};
    if (const mpz_class known = task.modulus.value() / number; known != 1) { task.knownFactors = {known}; }
    return;
  }
  throw InputError("N is not 2^n - 1 or 2^n + 1, nor what their known factors leave of one");
}

// 2^277-1, (2^277-1)/1121297/31133636305610209482201109050392404721, (2^277-1)/(a*b), or the number itself.
void readNumber(std::string_view expression, Task& task) {
  if (expression.find('^') == std::string_view::npos) { return recognise(integerIn("N", expression), task); }
  std::string text(expression.substr(0, 1 << 16));
  std::erase_if(text, [](char c) { return c == '(' || c == ')' || c == ' '; });
  text = replaced(text.substr(text.starts_with("1*") ? 2 : 0), "*", "/");
  const std::vector<std::string_view> parts = split(text, '/');
  const std::optional<Modulus> modulus = Modulus::named(parts.front());
  if (!modulus) {
    throw InputError(fmt::format("N {} is not 2^n - 1 or 2^n + 1 over known factors", excerpt(expression)));
  }
  task.modulus = *modulus;
  for (std::size_t i = 1; i < parts.size(); ++i) { task.knownFactors.push_back(integerIn("factor", parts[i])); }
}

// GMP-ECM writes the start modulo the number.
CurveSeed fractionOf(const mpz_class& start, const mpz_class& number) {
  for (u64 denominator = 1; denominator <= LARGEST_DENOMINATOR; ++denominator) {
    const mpz_class numerator = start * toBig(denominator) % number;
    if ((numerator >> 32) == 0) { return {.sigma = low64(numerator), .denominator = denominator}; }
  }
  return {};
}

}  // namespace

std::string formatResumeLine(const ResumeLine& line) {
  const Task& task = line.task;
  const mpz_class number = cofactorOf(task);
  const ResumeLine reduced{task, line.seed, line.x % number};
  std::string text = fmt::format("METHOD={}; ", kindName(task.kind));
  if (task.kind == TaskKind::ecm) { text += fmt::format("PARAM={}; SIGMA={}; ", line.seed.family, line.seed.sigma); }
  std::string expression = replaced(task.modulus.formula(), " ", "");
  if (!task.knownFactors.empty()) { expression = fmt::format("({})", expression); }
  for (const mpz_class& factor : task.knownFactors) { expression += '/' + factor.get_str(); }
  text += fmt::format("B1={}; N={}; X=0x{}; CHECKSUM={}; PROGRAM={} {};", task.b1, expression, reduced.x.get_str(16),
                      checksumOf(reduced, number).get_str(), PROGRAM_NAME, programVersion());
  if (line.seed.denominator != 0) {
    const mpz_class start = ratioMod(toBig(line.seed.sigma), toBig(line.seed.denominator), number);
    text += fmt::format(" X0=0x{};", start.get_str(16));
  }
  return text;
}

ResumeLine parseResumeLine(std::string_view text) {
  ResumeFields fields;
  for (const std::string_view field : split(text, ';')) {
    const std::size_t equals = std::min(field.find('='), field.size());
    fields[upperCase(trimmed(field.substr(0, equals)))] = trimmed(field.substr(std::min(equals + 1, field.size())));
  }
  ResumeLine line;
  Task& task = line.task;
  constexpr std::array METHODS{TaskKind::pm1, TaskKind::pp1, TaskKind::ecm};
  const auto* method = std::ranges::find(METHODS, upperCase(fieldIn(fields, "METHOD")), kindName);
  if (method == METHODS.end()) {
    throw InputError(fmt::format("METHOD {} is not P-1, P+1 or ECM", excerpt(fieldIn(fields, "METHOD"))));
  }
  task.kind = *method;
  task.b1 = wholeIn(fields, "B1", 1, MAX_B1);
  line.x = integerIn("X", fieldIn(fields, "X"));
  if (task.kind == TaskKind::ecm) {
    line.seed.family = fields.contains("PARAM") ? wholeIn(fields, "PARAM", 0, 3) : 0;
    if (line.seed.family == 2) { throw InputError("curves of PARAM=2 are not supported, only 0, 1 and 3"); }
    line.seed.sigma = wholeIn(fields, "SIGMA", 1, UINT64_MAX);
  }
  readNumber(fieldIn(fields, "N"), task);
  checkModulus(task.modulus, task.kind);
  if (task.knownProduct() == 0 || task.modulus.value() % task.knownProduct() != 0) {
    throw InputError(fmt::format("N divides {} by what is no factor of it", task.modulus.formula()));
  }
  const mpz_class number = cofactorOf(task);
  // Without the last semicolon, and with no checksum, the line may have been cut off within X.
  if (fields.contains("CHECKSUM") ? integerIn("CHECKSUM", fields["CHECKSUM"]) != checksumOf(line, number)
                                  : !text.ends_with(';')) {
    throw InputError("its checksum is wrong, or it is cut short");
  }
  if (task.kind == TaskKind::pp1 && fields.contains("X0")) {
    line.seed = fractionOf(integerIn("X0", fields["X0"]), number);
  }
  return line;
}

std::vector<Task> resumeTasks(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (!in) { throw InputError(fmt::format("{}: there is no such file, or it cannot be read", pathText(file))); }
  std::vector<Task> tasks;
  std::map<std::tuple<Modulus, mpz_class, u64, u64>, std::size_t> curveTasks;
  std::string text;
  for (u64 number = 1, offset = 0; std::getline(in, text); ++number, offset += text.size() + 1) {
    throwIfStopped();  // the file may have gigabytes
    const std::string_view plain = trimmed(std::string_view(text).substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    if (plain.empty() || plain.starts_with('#')) { continue; }
    try {
      auto [task, seed, x] = parseResumeLine(plain);
      std::size_t index = tasks.size();
      if (task.kind == TaskKind::ecm) {
        index = curveTasks.try_emplace({task.modulus, task.knownProduct(), task.b1, seed.family}, index).first->second;
      }
      if (index == tasks.size()) { tasks.push_back(std::move(task)); }
      Handover& handover = tasks[index].handover;
      handover.file = pathText(file);
      handover.lines.emplace_back(offset + (plain.data() - text.data()), plain.size());
      handover.checksum = fmt::format("{:08x}", crc32Of(plain, crc32Of(handover.checksum)));
      if (tasks[index].kind == TaskKind::ecm) { tasks[index].curves = handover.lines.size(); }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", pathText(file), number, error.what()));
    }
  }
  if (tasks.empty()) { throw InputError(fmt::format("{}: it holds no resume line", pathText(file))); }
  return tasks;
}

ResumeLine readResumeLine(const Task& task, std::size_t index) try {
  const auto [offset, size] = task.handover.lines.at(index);
  ResumeLine line = parseResumeLine(readPart(textPath(task.handover.file), offset, size));
  if (line.task.kind != task.kind || line.task.modulus != task.modulus) { throw InputError("a line has moved"); }
  return line;
} catch (const InputError& error) {
  throw InputError(fmt::format("{} has changed since the start: {}", task.handover.file, error.what()));
}

}  // namespace gpuowl::inline formats
