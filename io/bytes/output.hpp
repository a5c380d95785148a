#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct ZSTD_CCtx_s;

namespace weir {

/// Standard output for "-", or a file that appears whole or not at all.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// Without commit(), the draft is removed and an older file stays as it was.
  ~OutputFile();

  void write(std::string_view bytes);

  /// Syncs the file and moves it into place.
  void commit();

 private:
  std::string path_;
  std::string draft_;  // Empty when writing straight to a pipe or a device.
  int number_ = -1;
};

void write_file(const std::string& path, std::string_view bytes);

/// Throws now if the path could not be written later, or is one of `inputs`.
void require_writable(const std::string& path, const std::vector<std::string>& inputs);

/// Makes independent zstd frames, each with a checksum.
class FrameCompressor {
 public:
  explicit FrameCompressor(int level);

  void append_frame(std::string_view bytes, std::string& to);

 private:
  std::shared_ptr<ZSTD_CCtx_s> context_;
};

}  // namespace weir
