// A text file as editors save it: UTF-8 or UTF-16, with or without a byte order mark, with any line ends.
// Editing one line leaves every other byte as it was.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"

namespace gpuowl::inline formats {

class TextFile {
 public:
  // Throws InputError for bytes that are not text, or above a million lines.
  explicit TextFile(std::string_view bytes);
  // A missing file is empty. Throws InputError, naming the file, also above `maxBytes`.
  static TextFile read(const std::filesystem::path& path, u64 maxBytes);

  [[nodiscard]] std::size_t size() const { return lines.size(); }
  // UTF-8, trimmed. Indices count from 0.
  [[nodiscard]] std::string_view operator[](std::size_t index) const;
  [[nodiscard]] bool contains(std::string_view line) const { return find(line) < size(); }
  // The first such line's index, or size().
  [[nodiscard]] std::size_t find(std::string_view line) const;

  void append(std::string_view line);
  void replace(std::size_t index, std::string_view line);
  void erase(std::size_t index);
  [[nodiscard]] std::string bytes() const;

 private:
  enum class Encoding { utf8, utf16Little, utf16Big };
  static Encoding encodingOf(std::string_view bytes);

  Encoding encoding = Encoding::utf8;
  bool marked = false;
  std::string newline = "\n";
  std::vector<std::string> lines;  // each with its line end
};

// Whether the text starts with #, ; or //.
bool startsComment(std::string_view text);

}  // namespace gpuowl::inline formats
