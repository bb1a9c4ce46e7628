// Every file operation that changes the disk, so that tests can stop or fail each one. All throw FileError.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/types.h"

// The whole file, or nothing when it does not exist. One above `maxBytes` is refused unread with InputError.
std::optional<std::string> readFile(const std::filesystem::path& path, u64 maxBytes);

// After a crash at any point the file holds its old content or its new one. Creates missing folders.
void replaceFile(const std::filesystem::path& path, std::string_view content);
