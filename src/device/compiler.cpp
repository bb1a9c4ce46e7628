#include "device/compiler.h"

#include "base/files.h"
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
  auto program = compiler.device->context()->compile(text, compiler.imitatedTier());
  storeCached(compiler, text, *program);
  if (dumps) {
    dump(".bin", program->binary());
    dump(".ptx", program->assembly());
    dump(".log", program->log());
  }
  return program;
}

}  // namespace

std::shared_ptr<Program> Compiler::build(const ProgramText& text) const {
  return device->remembered(cacheName(*this, text), [&] { return obtain(*this, text); });
}

std::unique_ptr<Kernel> Compiler::kernel(const ProgramText& text, const std::string& name, u32 threads) const {
  return build(text)->kernel(name, threads, text.localBytes, imitation);
}

}  // namespace gpuowl::device
