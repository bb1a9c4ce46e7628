// Every file operation that changes the disk, so that tests can stop or fail each one. All throw FileError, and what
// they did is durable when they return: a later operation never reaches the disk before an earlier one.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"

namespace gpuowl::inline base {

// Paths to and from UTF-8. Use these, not path::string(), which loses characters on Windows.
std::string pathText(const std::filesystem::path& path);
std::filesystem::path textPath(std::string_view text);
// folder/name, without a leading "./".
std::filesystem::path within(const std::filesystem::path& folder, const std::filesystem::path& name);
// Undoes that. A path that lies elsewhere becomes absolute, so within(folder, ...) always leads back to it.
std::filesystem::path seenFrom(const std::filesystem::path& folder, const std::filesystem::path& path);

// The whole file, or nothing when it does not exist. One above `maxBytes` is refused unread with InputError.
std::optional<std::string> readFile(const std::filesystem::path& path, u64 maxBytes);
// Up to `maxBytes` from `offset` on; empty when the file does not exist.
std::string readPart(const std::filesystem::path& path, u64 offset, u64 maxBytes);
// The whole lines within a file's last `maxBytes`.
std::string readTail(const std::filesystem::path& path, u64 maxBytes);
// Nothing when the file does not exist.
std::optional<u64> fileSize(const std::filesystem::path& path);
// Sorted; empty when the folder does not exist.
std::vector<std::filesystem::path> listFolder(const std::filesystem::path& folder);
// The room on the disk that holds `path`, which need not exist yet.
u64 freeBytes(const std::filesystem::path& path);

// After a crash at any point the file holds its old content or its new one. Creates missing folders.
void replaceFile(const std::filesystem::path& path, std::string_view content);
// A failure leaves the file as it was; a power cut may leave only the first part of `bytes`.
void appendFile(const std::filesystem::path& path, std::string_view bytes);
// Adds `line` and a newline, after another newline if the file lacks its last.
void appendLine(const std::filesystem::path& path, std::string_view line);
// Replaces `to` in one step, on the same disk. Creates missing folders.
void renameFile(const std::filesystem::path& from, const std::filesystem::path& to);
// Removes a file, or a folder with all that it holds. One that does not exist is no error.
void removePath(const std::filesystem::path& path);
void makeFolders(const std::filesystem::path& folder);
// Makes `to` appear with all of the content of `from` at once, unless it exists: then false. For locks, so not durable.
bool linkUnlessTaken(const std::filesystem::path& from, const std::filesystem::path& to);

enum class FileStep { open, write, sync, rename, link, remove, makeFolder, syncFolder, freeSpace };

// For tests: called, from any thread, before each step of the operations above. It may end the process, or throw
// std::system_error or FileError to fail the step. Set it while no other thread runs; an empty one removes it.
using FileHook = std::function<void(FileStep, const std::filesystem::path&)>;
void setFileHook(FileHook hook);

}  // namespace gpuowl::inline base
