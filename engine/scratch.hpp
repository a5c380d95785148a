#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include <weir/engine/error.hpp>

namespace weir {

struct ScratchOptions {
  static constexpr const char* none = "none";

  /// A folder, or `none`. If empty: $WEIR_SCRATCH, else $TMPDIR, else /var/tmp. The last two are
  /// passed over if they live in RAM.
  std::string folder{};
  /// In bytes; 0 takes half of the free space.
  std::uint64_t limit = 0;
};

/// Scratch has reached its limit, its disk is full, or it cannot be written for another reason.
class ScratchError : public IoError {
 public:
  using IoError::IoError;
};

/// An open file that any thread may read and write at any offset.
class File {
 public:
  /// Takes ownership of the descriptor. `name` is for messages.
  File(int descriptor, std::string name) : descriptor_{descriptor}, name_{std::move(name)} {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  virtual ~File();

  void read(std::uint64_t offset, std::span<std::byte> into) const;

  /// Throws a ScratchError.
  void write(std::uint64_t offset, std::span<const std::byte> bytes) const;

  /// Asks the system to start reading those bytes, if any earlier read had to wait for the disk.
  void expect_read(std::uint64_t offset, std::size_t bytes) const;

 private:
  int descriptor_;
  std::string name_;
  mutable std::atomic<bool> outgrew_cache_ = false;
};

class ScratchFile;

/// Disk space for what outgrows memory. Its files have no name, so no other user can open them
/// and they vanish with the process, however that ends.
class Scratch : public std::enable_shared_from_this<Scratch> {
 public:
  /// Null for `none`. A folder that the user named is tried at once, and throws an IoError; a
  /// default one is not looked at until it is needed.
  static std::shared_ptr<Scratch> open(const ScratchOptions& options);

  Scratch(std::string folder, std::uint64_t limit) : folder_{std::move(folder)}, limit_{limit} {}

  /// Throws a ScratchError.
  std::shared_ptr<ScratchFile> create_file();

  /// The most bytes that have been in use at once.
  [[nodiscard]] std::uint64_t peak() const { return peak_; }

 private:
  friend class ScratchFile;

  void take(std::uint64_t bytes);

  std::mutex mutex_;
  std::string folder_;
  std::uint64_t limit_;
  std::atomic<std::uint64_t> used_ = 0;
  std::atomic<std::uint64_t> peak_ = 0;
};

/// Its space counts against the limit until it is destroyed.
class ScratchFile final : public File {
 public:
  ScratchFile(int descriptor, std::shared_ptr<Scratch> scratch);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() override;

  /// Returns the offset of that many new bytes, or throws a ScratchError.
  std::uint64_t extend(std::uint64_t bytes);

 private:
  std::shared_ptr<Scratch> scratch_;
  std::atomic<std::uint64_t> size_ = 0;
};

}  // namespace weir
