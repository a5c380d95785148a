#include <algorithm>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weir/io/bytes/digest.hpp>
#include <weir/io/bytes/output.hpp>
#include <weir/io/state_description.hpp>

namespace weir {
namespace {

using WriteBytes = std::function<void(std::string_view)>;

std::string header_bytes(StateHeader header) {
  std::string bytes{state_magic};
  bytes.append(bytes_of(state_version)).append(bytes_of(header));
  return bytes.append(bytes_of(digest_of(bytes)));
}

/// Writes one save, with its log from `first_segment` on. Returns the bytes that are not log.
std::uint64_t write_save(const State& state, std::size_t first_segment, Digest& digest,
                         const WriteBytes& write) {
  std::uint64_t written = 0;
  const auto put = [&](std::string_view bytes) {
    digest.add(bytes);
    write(bytes);
    written += bytes.size();
  };
  FrameCompressor compressor{1};
  std::string frame;
  const auto put_section = [&](std::string_view bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += state_piece_bytes) {
      frame.clear();
      compressor.append_frame(bytes.substr(at, state_piece_bytes), frame);
      put(bytes_of(static_cast<std::uint32_t>(frame.size())));
      put(frame);
      put(bytes_of(digest.value()));
    }
  };
  const std::string description = pack_description(state, first_segment);
  put(bytes_of(std::uint64_t{description.size()}));
  put(bytes_of(digest.value()));
  put_section(description);
  for (const auto& [name, array] : state.sketch.arrays)
    put_section({reinterpret_cast<const char*>(array.whole().data()), array.size()});

  const std::uint64_t before_log = written;
  Buffer<char> buffer;
  for (const Chunk& segment : std::span{state.sketch.log.segments}.subspan(first_segment)) {
    put({segment.view(0, segment.size(), buffer).data(), segment.size()});
    put(bytes_of(digest.value()));
  }
  return before_log;
}

}  // namespace

/// A file that this writer has left open to further saves.
struct StateWriter::Open {
  explicit Open(const std::string& path)
      : descriptor{::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK)},
        file{descriptor, path} {}

  /// Someone may have moved or replaced it since.
  [[nodiscard]] bool is_still(const std::string& path) const {
    struct stat own{};
    struct stat named{};
    return ::fstat(descriptor, &own) == 0 && ::stat(path.c_str(), &named) == 0 &&
           own.st_dev == named.st_dev && own.st_ino == named.st_ino && S_ISREG(own.st_mode) &&
           static_cast<std::uint64_t>(own.st_size) == size;
  }

  int descriptor;
  File file;
  Digest digest;
  std::shared_ptr<const void> log_identity;
  std::size_t segments = 0;
  std::uint32_t saves = 1;
  std::uint64_t size = 0;
  std::uint64_t outdated_bytes = 0;  // Once another save follows.
};

StateWriter::StateWriter(std::string path) : path_{std::move(path)} {}
StateWriter::~StateWriter() = default;

void StateWriter::save(const State& state, bool last) {
  const Snapshot::Log& log = state.sketch.log;
  const bool continues = open_ && log.identity && log.identity == open_->log_identity &&
                         open_->outdated_bytes < open_->size / 3 && open_->is_still(path_);
  // If this save fails, the next one starts afresh.
  std::unique_ptr<Open> open = std::move(open_);
  if (continues) {
    append(*open, state, last);
  } else {
    open = replace(state, last || log.segments.empty());
  }
  if (!open || last) return;
  open->log_identity = log.identity;
  open->segments = log.segments.size();
  open_ = std::move(open);
}

std::unique_ptr<StateWriter::Open> StateWriter::replace(const State& state, bool closed) const {
  OutputFile file{path_};
  std::uint64_t size = 0;
  const WriteBytes write = [&](std::string_view bytes) {
    file.write(bytes);
    size += bytes.size();
  };
  Digest digest;
  write(header_bytes({1, closed ? 0U : 1U}));
  const std::uint64_t outdated_bytes = write_save(state, 0, digest, write);
  file.commit();
  if (closed) return nullptr;
  auto open = std::make_unique<Open>(path_);
  open->digest = std::move(digest);
  open->size = size;
  open->outdated_bytes = outdated_bytes;
  return open;
}

// The new save counts only once it is on the disk and the header says so.
void StateWriter::append(Open& open, const State& state, bool closed) const {
  const auto sync = [&] {
    if (::fdatasync(open.descriptor) != 0) throw_errno("cannot write " + path_);
  };
  const std::uint64_t size_before = open.size;
  try {
    open.outdated_bytes +=
        write_save(state, open.segments, open.digest, [&](std::string_view bytes) {
          open.file.write(open.size, std::as_bytes(std::span{bytes}));
          open.size += bytes.size();
        });
    sync();
  } catch (const IoError&) {
    std::ignore = ::ftruncate(open.descriptor, static_cast<off_t>(size_before));
    throw;
  }
  const std::string header = header_bytes({++open.saves, closed ? 0U : 1U});
  open.file.write(0, std::as_bytes(std::span{header}));
  sync();
}

void write_state(const State& state, const WriteBytes& write) {
  Digest digest;
  write(header_bytes({1, 0}));
  write_save(state, 0, digest, write);
}

void save_state(const std::string& path, const State& state) {
  StateWriter{path}.save(state, true);
}

// A pattern such as *.csv after the option would otherwise cost the first of the files.
void require_replaceable_by_state(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored) &&
      !std::filesystem::is_empty(path, ignored) && !is_state_file(path) &&
      !names_own_descriptor(path))
    throw OptionError{path + " is not a weir state, so `save` does not replace it"};
  require_writable(path);
}

std::string encode_state(const State& state) {
  std::string bytes;
  write_state(state, [&](std::string_view more) { bytes += more; });
  return bytes;
}

}  // namespace weir
