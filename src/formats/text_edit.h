// Editing a text file that belongs to the user, and that any program may append to at any moment without a lock.
//
// The file is changed in place, so it keeps its links, owner and permissions, and a writer that holds it open goes on
// writing to the right file. Appended bytes are never touched, since the file's size changes in only two ways:
//
//   grow       if the new text needs more room, append a comment of that size, the filler, and start again
//   overwrite  put the new text, padded with filler, over the old bytes
//   shorten    cut off the filler, if nothing has been appended and no one else has the file open
//
// The file is valid after each step, and the next edit drops any filler that is left. While the old bytes are being
// overwritten, .<name>.edit holds both versions, so that the next edit can mend a write that a crash tore.
#pragma once

#include <filesystem>
#include <functional>

#include "formats/text_file.h"

namespace gpuowl::inline formats {

// Returns the lines as `edit` left them. It may be called more than once, each time on the file's current lines. A
// missing file is empty. Editors of one file must take turns. Throws FileError, or InputError as TextFile::read() does.
TextFile editTextFile(const std::filesystem::path& path, u64 maxBytes, const std::function<void(TextFile&)>& edit);

}  // namespace gpuowl::inline formats
