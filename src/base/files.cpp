#include "base/files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "base/errors.h"
#include "base/os.h"

namespace gpuowl::inline base {

namespace fs = std::filesystem;

namespace {

FileHook& fileHook() {
  static FileHook hook;
  return hook;
}

void before(FileStep step, const fs::path& path) {
  if (fileHook()) { fileHook()(step, path); }
}

// Runs `action`, and words the system's complaint for the user.
auto attempt(std::string_view verb, const fs::path& path, const auto& action) {
  try {
    return action();
  } catch (const std::system_error& error) {
    throw FileError(fmt::format("{}: cannot {}: {}", pathText(path), verb, error.code().message()));
  }
}

fs::path folderOf(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

void syncFolder(const fs::path& folder) {
  before(FileStep::syncFolder, folder);
  os::syncFolder(folder);
}

void writeSynced(const os::File& file, const fs::path& path, std::string_view bytes) {
  before(FileStep::write, path);
  file.write(bytes);
  before(FileStep::sync, path);
  file.sync();
}

void renameSynced(const fs::path& from, const fs::path& to) {
  before(FileStep::rename, to);
  os::rename(from, to);
  syncFolder(folderOf(to));
  if (folderOf(from) != folderOf(to)) { syncFolder(folderOf(from)); }
}

}  // namespace

std::string pathText(const fs::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

fs::path textPath(std::string_view text) { return std::u8string(text.begin(), text.end()); }

fs::path within(const fs::path& folder, const fs::path& name) { return folder == "." ? name : folder / name; }

fs::path seenFrom(const fs::path& folder, const fs::path& path) {
  if (folder == "." || path.empty()) { return path; }
  const fs::path inside = fs::absolute(path).lexically_relative(fs::absolute(folder));
  return inside.empty() || *inside.begin() == ".." ? fs::absolute(path) : inside;
}

std::optional<std::string> readFile(const fs::path& path, u64 maxBytes) {
  const auto size = fileSize(path);
  if (!size) { return {}; }
  if (*size > maxBytes) {
    throw InputError(fmt::format("{}: {} bytes is above the limit of {}", pathText(path), *size, maxBytes));
  }
  return readPart(path, 0, maxBytes);
}

std::string readPart(const fs::path& path, u64 offset, u64 maxBytes) {
  if (!fileSize(path)) { return {}; }
  return attempt("read", path, [&] {
    // The size comes from the open file, since another program may replace the one with this name at any time.
    std::ifstream in(path, std::ios::binary | std::ios::ate);
    if (!in && errno == ENOENT) { return std::string(); }
    if (!in) { throw std::system_error(errno, std::generic_category()); }
    const u64 size = static_cast<std::streamoff>(in.tellg());
    std::string bytes(std::min(maxBytes, size - std::min(size, offset)), '\0');
    in.exceptions(std::ios::badbit);
    in.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
    bytes.resize(in.gcount());
    return bytes;
  });
}

std::string readTail(const fs::path& path, u64 maxBytes) {
  const u64 size = fileSize(path).value_or(0);
  if (size <= maxBytes) { return readPart(path, 0, maxBytes); }
  const std::string text = readPart(path, size - maxBytes, maxBytes);
  return text.substr(text.find('\n') + 1);
}

std::optional<u64> fileSize(const fs::path& path) {
  return attempt("read", path, [&]() -> std::optional<u64> {
    std::error_code error;
    const u64 size = fs::file_size(path, error);
    if (!error) { return size; }
    if (!fs::exists(path)) { return {}; }
    throw std::system_error(error);
  });
}

std::vector<fs::path> listFolder(const fs::path& folder) {
  return attempt("list", folder, [&] {
    std::vector<fs::path> paths;
    if (fs::is_directory(folder)) { paths.assign(fs::directory_iterator(folder), {}); }
    std::ranges::sort(paths);
    return paths;
  });
}

u64 freeBytes(const fs::path& path) {
  return attempt("find the free space", path, [&] {
    before(FileStep::freeSpace, path);
    fs::path existing = fs::absolute(path.empty() ? "." : path);
    while (!fs::exists(existing) && existing.has_relative_path()) { existing = existing.parent_path(); }
    return u64{fs::space(existing).available};
  });
}

void replaceFile(const fs::path& path, std::string_view content) {
  makeFolders(folderOf(path));
  const fs::path temporary = fs::path(path) += ".new";
  try {
    attempt("write", path, [&] {
      before(FileStep::open, temporary);
      writeSynced(os::File(temporary, os::File::Mode::replace), temporary, content);
      renameSynced(temporary, path);
    });
  } catch (const FileError&) {
    std::error_code ignored;
    fs::remove(temporary, ignored);  // on a full disk it holds the room that a retry needs
    throw;
  }
}

void appendFile(const fs::path& path, std::string_view bytes) {
  const u64 size = fileSize(path).value_or(0);
  attempt("write", path, [&] {
    before(FileStep::open, path);
    const os::File file(path, os::File::Mode::append);
    try {
      writeSynced(file, path, bytes);
      syncFolder(folderOf(path));
    } catch (const std::runtime_error&) {
      file.truncate(size);
      throw;
    }
  });
}

void appendLine(const fs::path& path, std::string_view line) {
  const u64 size = fileSize(path).value_or(0);
  const bool midLine = size > 0 && readPart(path, size - 1, 1) != "\n";
  appendFile(path, fmt::format("{}{}\n", midLine ? "\n" : "", line));
}

void renameFile(const fs::path& from, const fs::path& to) {
  makeFolders(folderOf(to));
  attempt("rename to " + pathText(to), from, [&] { renameSynced(from, to); });
}

void removePath(const fs::path& path) {
  attempt("remove", path, [&] {
    if (!fs::exists(fs::symlink_status(path))) { return; }
    before(FileStep::remove, path);
    fs::remove_all(path);
    syncFolder(folderOf(path));
  });
}

void makeFolders(const fs::path& folder) {
  attempt("create the folder", folder, [&] {
    if (folder.empty() || fs::is_directory(folder)) { return; }
    if (folder.has_relative_path()) { makeFolders(folder.parent_path()); }
    before(FileStep::makeFolder, folder);
    fs::create_directory(folder);
    syncFolder(folderOf(folder));
  });
}

bool linkUnlessTaken(const fs::path& from, const fs::path& to) {
  return attempt("create", to, [&] {
    before(FileStep::link, to);
    std::error_code error;
    fs::create_hard_link(from, to, error);
    // FAT and some network file systems have no links. A copy is exclusive too, but is empty for an instant.
    if (error && error != std::errc::file_exists) { fs::copy_file(from, to, error); }
    if (error && error != std::errc::file_exists) { throw std::system_error(error); }
    return !error;
  });
}

void setFileHook(FileHook hook) { fileHook() = std::move(hook); }

}  // namespace gpuowl::inline base
