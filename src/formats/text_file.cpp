#include "formats/text_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"

namespace gpuowl::inline formats {

namespace {

constexpr std::string_view BYTE_ORDER_MARK = "\xef\xbb\xbf";
constexpr std::size_t MAX_LINES = 1'000'000;
constexpr int MAX_CONTROL_CHARACTERS = 100;

// std::filesystem::path is the standard library's one converter between UTF-8 and UTF-16 that is not deprecated.
std::string fromUtf16(std::string_view bytes, bool bigEndian) {
  std::u16string units;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    units += static_cast<char16_t>(u8(bytes[bigEndian ? i : i + 1]) << 8 | u8(bytes[bigEndian ? i + 1 : i]));
  }
  try {
    std::string text = pathText(units);
    if (textPath(text).u16string().size() * 2 == bytes.size()) { return text; }
  } catch (const std::system_error&) {}
  throw InputError("damaged UTF-16 text; save it as UTF-8");
}

std::string toUtf16(std::string_view text, bool bigEndian) {
  std::string bytes;
  try {
    for (const char16_t unit : textPath(text).u16string()) {
      bytes += static_cast<char>(bigEndian ? unit >> 8 : unit);
      bytes += static_cast<char>(bigEndian ? unit : unit >> 8);
    }
  } catch (const std::system_error&) { throw InputError("a line that is not UTF-8 cannot join a UTF-16 file"); }
  return bytes;
}

// Zeros are left out: a power cut can leave a run of them after good lines.
bool isControl(char c) { return (c > 0 && c < '\t') || (c > '\r' && c < ' '); }

bool endsLine(std::string_view line) { return line.ends_with('\n') || line.ends_with('\r'); }

}  // namespace

// Without a mark, UTF-16 shows in the zero half of its first character.
TextFile::Encoding TextFile::encodingOf(std::string_view bytes) {
  if (bytes.size() < 2) { return Encoding::utf8; }
  if (bytes.starts_with("\xff\xfe") || (bytes[0] != 0 && bytes[1] == 0)) { return Encoding::utf16Little; }
  if (bytes.starts_with("\xfe\xff") || (bytes[0] == 0 && bytes[1] != 0)) { return Encoding::utf16Big; }
  return Encoding::utf8;
}

TextFile::TextFile(std::string_view bytes) : encoding(encodingOf(bytes)) {
  const std::string decoded = encoding == Encoding::utf8 ? "" : fromUtf16(bytes, encoding == Encoding::utf16Big);
  std::string_view text = encoding == Encoding::utf8 ? bytes : decoded;
  marked = text.starts_with(BYTE_ORDER_MARK);
  if (marked) { text.remove_prefix(BYTE_ORDER_MARK.size()); }

  // Enough random bytes hold lines that look like work.
  if (std::ranges::count_if(text, isControl) > MAX_CONTROL_CHARACTERS) {
    throw InputError(fmt::format("not a text file: it holds more than {} control characters", MAX_CONTROL_CHARACTERS));
  }

  while (!text.empty()) {
    if (lines.size() == MAX_LINES) { throw InputError(fmt::format("more than the limit of {} lines", MAX_LINES)); }
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const bool crlf = text.substr(end).starts_with("\r\n");
    if (crlf) { newline = "\r\n"; }
    text.remove_prefix(lines.emplace_back(text.substr(0, end + (crlf ? 2 : 1))).size());
  }
}

TextFile TextFile::read(const std::filesystem::path& path, u64 maxBytes) {
  const std::string bytes = readFile(path, maxBytes).value_or("");
  try {
    return TextFile(bytes);
  } catch (const InputError& error) { throw InputError(fmt::format("{}: {}", pathText(path), error.what())); }
}

std::string_view TextFile::operator[](std::size_t index) const {
  std::string_view line = lines[index];
  if (line.starts_with(BYTE_ORDER_MARK)) { line.remove_prefix(BYTE_ORDER_MARK.size()); }  // files were joined here
  return trimmed(line);
}

std::size_t TextFile::find(std::string_view line) const {
  std::size_t index = 0;
  while (index < size() && (*this)[index] != line) { ++index; }
  return index;
}

void TextFile::append(std::string_view line) {
  if (!lines.empty() && !endsLine(lines.back())) { lines.back() += newline; }
  lines.push_back(std::string(line) + newline);
}

void TextFile::replace(std::size_t index, std::string_view line) { lines[index] = std::string(line) + newline; }

void TextFile::erase(std::size_t index) { lines.erase(lines.begin() + static_cast<std::ptrdiff_t>(index)); }

std::string TextFile::bytes() const {
  if (lines.empty()) { return ""; }  // so that the next program to append may choose the encoding
  std::string text(marked ? BYTE_ORDER_MARK : "");
  for (const std::string& line : lines) { text += line; }
  const auto encoded = [&](std::string_view utf8) {
    return encoding == Encoding::utf8 ? std::string(utf8) : toUtf16(utf8, encoding == Encoding::utf16Big);
  };
  // An edit may leave a start that looks like another encoding.
  const std::string content = encoded(text);
  return encodingOf(content) == encoding ? content : encoded(BYTE_ORDER_MARK) + content;
}

bool startsComment(std::string_view text) {
  return text.starts_with('#') || text.starts_with(';') || text.starts_with("//");
}

}  // namespace gpuowl::inline formats
