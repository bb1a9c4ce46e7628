#include "device/compiler.h"

#include "base/files.h"
#include "base/monitor.h"
#include "device/cache.h"

namespace gpuowl::device {

namespace {

std::shared_ptr<Program> obtain(const Compiler& compiler, const ProgramText& text) {
  const auto dump = [&](const char* extension, const std::string& content) {
    if (!content.empty()) { replaceFile(compiler.dumpDir / (text.name + extension), content); }
  };
  const bool dumps = !compiler.dumpDir.empty();
  if (dumps) {
    dump(".cl", text.source);
  } else if (auto cached = loadCached(compiler, text)) {  // which has no log
    return cached;
  }
  auto program = compiler.buildAnew(text);
  if (dumps) {
    dump(".bin", program->binary());
    dump(".ptx", program->assembly());
    dump(".log", program->log());
  }
  return program;
}

}  // namespace

std::shared_ptr<Program> Compiler::build(const ProgramText& text) const {
  const DeviceCall call(DeviceCall::OPENING);
  return device->remembered(pathText(cacheFile(*this, text).filename()), [&] { return obtain(*this, text); });
}

std::shared_ptr<Program> Compiler::buildAnew(const ProgramText& text) const {
  const auto context = device->context();
  ProgramText input = text;
  if (device->translator != nullptr) {
    const ProgramText source = frontEndText(text);
    const auto translated = cachedBinary(frontEnd(), source);
    input.source = translated ? *translated : device->translator->context()->compile(source, 0)->binary();
  }
  auto program = context->compile(input, imitatedTier());
  storeCached(*this, text, *program);
  return program;
}

Compiler Compiler::frontEnd() const { return {device->translator != nullptr ? device->translator : device, cacheDir}; }

ProgramText Compiler::frontEndText(ProgramText text) const {
  if (device->dynamicLocal) { text.options += " -DDYNAMIC_LOCAL=1"; }
  return text;
}

std::unique_ptr<Kernel> Compiler::kernel(const ProgramText& text, const std::string& name, u32 threads) const {
  const DeviceCall call(DeviceCall::OPENING);
  auto made = build(text)->kernel(name, threads, text.localBytes, imitation);
  made->dependent = text.dependent;
  return made;
}

}  // namespace gpuowl::device
