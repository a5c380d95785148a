#include <algorithm>
#include <filesystem>
#include <fstream>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zstd.h>

#include <weir/engine/workspace.hpp>
#include <weir/io/bytes/digest.hpp>
#include <weir/io/input_decoder.hpp>
#include <weir/io/state_description.hpp>

namespace weir {
namespace {

using ReadBytes = std::function<std::size_t(std::span<char>)>;

constexpr std::size_t longest_description = 1_GiB;
constexpr std::size_t longest_segment = 64_MiB;

constexpr std::size_t least_array_in_file = 4_MiB;
constexpr std::size_t longest_log_in_memory = 16_MiB;

void unpack(std::span<const char> frame, std::span<std::byte> piece) {
  if (ZSTD_decompress(piece.data(), piece.size(), frame.data(), frame.size()) != piece.size())
    throw_damaged("a block has a wrong size");
}

/// Reads pieces, each of which is checked before its content is looked at.
class StateReader {
 public:
  /// Gives the place of a part of the state, with its `offset` there and its `bytes`.
  using Keep = std::function<Chunk(std::uint64_t offset, std::span<const char> bytes)>;

  /// The log always goes to `keep`, and large arrays do if that takes no memory.
  StateReader(const ReadBytes& read, std::size_t most_bytes, Keep keep, bool keeps_in_file)
      : read_{read},
        most_bytes_{most_bytes},
        keep_{std::move(keep)},
        keeps_in_file_{keeps_in_file} {}

  State run() {
    if (bytes_of(number<std::uint64_t>()) != state_magic)
      throw InputError{"it is not a weir state"};
    const auto version = number<std::uint32_t>();
    const auto word = number<std::uint64_t>();
    check();
    if (version == 0 || version > state_version) {
      throw InputError{
          fmt::format("the state has format version {}, and this weir reads up to {}; upgrade weir",
                      version, state_version)};
    }
    // Format 1 has one save, whose length stands in the header.
    if (version == 1) {
      read_save(word);
    } else {
      const auto header = std::bit_cast<StateHeader>(word);
      digest_ = {};
      for (std::uint32_t save = 0; save < std::max(header.saves, 1U); ++save) {
        const auto description_bytes = number<std::uint64_t>();
        check();
        read_save(description_bytes);
      }
      if (header.open != 0) return std::move(state_);
    }
    char extra = 0;
    if (read_({&extra, 1}) != 0) throw_damaged("bytes follow its end");
    return std::move(state_);
  }

 private:
  void read_save(std::uint64_t description_bytes) {
    if (description_bytes > std::min(longest_description, most_bytes_))
      throw_damaged("its description is too long");
    const Buffer<std::byte> packed = section(description_bytes);
    StateDescription description =
        unpack_description({reinterpret_cast<const char*>(packed.data()), packed.size()});
    description.state.sketch.log = std::move(state_.sketch.log);
    state_ = std::move(description.state);
    if (state_.sketch.version > state_version) throw_damaged("its versions disagree");
    std::size_t room = most_bytes_;
    for (const auto& [name, size] : description.array_bytes) {
      if (size > room) throw BudgetError{"the state is too large for this machine's memory"};
      room -= size;
      if (keeps_in_file_ && size >= least_array_in_file) {
        state_.sketch.arrays[name] = {.in_file = section_in_file(size)};
      } else {
        state_.sketch.own(name, section(size));
      }
    }
    for (const std::uint64_t size : description.segment_bytes)
      state_.sketch.log.segments.push_back(segment(size));
  }

  Chunk segment(std::uint64_t size) {
    if (size > longest_segment) throw_damaged("a segment is too long");
    const std::uint64_t offset = offset_;
    const std::span<char> bytes = at_least(frame_, size);
    raw(bytes);
    check();
    return keep_(offset, bytes);
  }

  template <typename T>
  T number() {
    T value{};
    raw({reinterpret_cast<char*>(&value), sizeof(value)});
    return value;
  }

  void raw(std::span<char> into) {
    if (read_(into) != into.size()) throw_damaged("it is truncated");
    offset_ += into.size();
    digest_.add({into.data(), into.size()});
  }

  void check() {
    const std::uint64_t expected = digest_.value();
    if (number<std::uint64_t>() != expected) throw_damaged("a checksum is wrong");
  }

  /// Reads the next compressed piece into `frame_`, and returns its offset.
  std::uint64_t next_frame() {
    const auto stored = number<std::uint32_t>();
    if (stored > ZSTD_compressBound(state_piece_bytes)) throw_damaged("a block is too long");
    const std::uint64_t offset = offset_;
    frame_.resize(stored);
    raw(frame_);
    check();
    return offset;
  }

  /// Takes memory only as blocks arrive.
  Buffer<std::byte> section(std::size_t size) {
    Buffer<std::byte> bytes;
    while (bytes.size() < size) {
      next_frame();
      bytes.reserve(size);
      const std::size_t start = bytes.size();
      bytes.resize(std::min(size, start + state_piece_bytes));
      unpack(frame_, std::span{bytes}.subspan(start));
    }
    return bytes;
  }

  Snapshot::Array::InFile section_in_file(std::size_t size) {
    std::vector<Chunk> frames;
    while (frames.size() * state_piece_bytes < size) {
      const std::uint64_t offset = next_frame();
      frames.push_back(keep_(offset, frame_));
    }
    return {size, [size, frames = std::move(frames)](const Snapshot::Array::TakePiece& take) {
              Buffer<char> buffer;
              Buffer<std::byte> piece;
              for (std::size_t at = 0; at < frames.size(); ++at) {
                piece.resize(std::min(state_piece_bytes, size - at * state_piece_bytes));
                unpack(frames[at].view(0, frames[at].size(), buffer), piece);
                take(piece);
              }
            }};
  }

  const ReadBytes& read_;
  std::size_t most_bytes_;
  Keep keep_;
  bool keeps_in_file_;
  std::uint64_t offset_ = 0;
  Digest digest_;
  Buffer<char> frame_;
  State state_;
};

StateReader::Keep keep_in(const Workspace& workspace) {
  return [shelf = Shelf{workspace, 0}](std::uint64_t, std::span<const char> bytes) mutable {
    return shelf.put(bytes);
  };
}

}  // namespace

State read_state(const ReadBytes& read, std::size_t most_bytes, const ScratchOptions& scratch) {
  const std::shared_ptr<Scratch> space = Scratch::open(scratch);
  const Workspace room{space ? longest_log_in_memory : most_bytes, space};
  return StateReader{read, most_bytes, keep_in(room), false}.run();
}

State load_state(const std::string& path, std::size_t most_bytes, const ScratchOptions& scratch) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw_errno(path + ": cannot open it");
  const auto file = std::make_shared<const File>(descriptor, path);
  const ReadBytes read = [descriptor](std::span<char> into) {
    std::size_t filled = 0;
    while (filled < into.size()) {
      const ssize_t count = ::read(descriptor, into.data() + filled, into.size() - filled);
      if (count == 0) break;
      if (count < 0 && errno != EINTR) throw_errno("cannot read it");
      if (count > 0) filled += static_cast<std::size_t>(count);
    }
    return filled;
  };
  StateReader::Keep keep = [&](std::uint64_t offset, std::span<const char> bytes) {
    return Chunk{file, offset, bytes.size()};
  };
  bool in_file = true;
  if (::lseek(descriptor, 0, SEEK_CUR) != 0) {
    const std::shared_ptr<Scratch> space = Scratch::open(scratch);
    keep = keep_in(Workspace{space ? 0 : most_bytes, space});
    in_file = space != nullptr;
  }
  try {
    return StateReader{read, most_bytes, keep, in_file}.run();
  } catch (const Error&) {
    rethrow_at(std::current_exception(), path);
  }
}

State decode_state(std::string_view bytes) {
  return read_state([&](std::span<char> into) {
    const std::size_t count = bytes.copy(into.data(), into.size());
    bytes.remove_prefix(count);
    return count;
  });
}

bool is_state_file(const std::string& path) {
  std::error_code ignored;
  // Looking into a pipe would use up its first bytes.
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string head(state_magic.size(), '\0');
  std::ifstream{path, std::ios::binary}.read(head.data(), std::ssize(head));
  return head == state_magic;
}

}  // namespace weir
