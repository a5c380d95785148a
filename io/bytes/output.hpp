#pragma once

#include <memory>
#include <string>
#include <string_view>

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

/// Throws now if the path could not be written later.
void require_writable(const std::string& path);

/// As /dev/stdout does. Such a file is written where it is open, and never replaced.
bool names_own_descriptor(const std::string& path);

/// While it lives, no other process gets one for the same path.
class PathClaim {
 public:
  /// Throws an IoError if another has it.
  explicit PathClaim(const std::string& path);
  PathClaim(const PathClaim&) = delete;
  PathClaim& operator=(const PathClaim&) = delete;
  ~PathClaim();

 private:
  std::string lock_;
  int number_ = -1;
};

/// Makes independent zstd frames, each with a checksum.
class FrameCompressor {
 public:
  explicit FrameCompressor(int level);

  void append_frame(std::string_view bytes, std::string& to);

 private:
  std::shared_ptr<ZSTD_CCtx_s> context_;
};

}  // namespace weir
