#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <zstd.h>

#include <weir/engine/buffer.hpp>
#include <weir/io/bytes/digest.hpp>
#include <weir/io/bytes/output.hpp>
#include <weir/io/input_decoder.hpp>
#include <weir/io/state_file.hpp>

namespace weir {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputRecord, name, file, reading, file_size, modified,
                                   head_digest, part, parts, bytes, digest, lines, records, entries,
                                   declared_entries, finished, torn, cut_off)

namespace {

using Fields = std::map<std::string, Snapshot::Value>;
using ReadBytes = std::function<std::size_t(std::span<char>)>;

constexpr std::string_view magic{"\x89WEIRST\n", 8};
constexpr std::size_t block_bytes = 1_MiB;
constexpr std::size_t longest_description = 1_GiB;
constexpr int deepest_description = 8;

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

[[noreturn]] void damaged(std::string_view cause) {
  throw InputError{fmt::format("the state is damaged: {}", cause)};
}

json to_description(const Fields& fields) {
  json object = json::object();
  for (const auto& field : fields) {
    std::visit([&](const auto& value) { object[field.first] = value; }, field.second);
  }
  return object;
}

Fields from_description(const json& object) {
  Fields fields;
  for (const auto& [name, value] : object.items()) {
    if (value.is_number_unsigned()) {
      fields[name] = value.get<std::uint64_t>();
    } else if (value.is_number()) {
      fields[name] = value.get<double>();
    } else if (value.is_string()) {
      fields[name] = value.get<std::string>();
    } else {
      fields[name] = value.get<std::vector<std::string>>();
    }
  }
  return fields;
}

/// Refuses nesting that would overflow the parser's stack, before anything is built.
struct DepthCheck final : json::json_sax_t {
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return false; }
  bool key(string_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return ++depth <= deepest_description; }
  bool start_array(std::size_t /*size*/) override { return ++depth <= deepest_description; }
  bool end_object() override { return --depth >= 0; }
  bool end_array() override { return --depth >= 0; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const json::exception& /*error*/) override {
    return false;
  }

  int depth = 0;
};

/// Reads blocks, each of which is checked before its content is looked at.
class BlockReader {
 public:
  explicit BlockReader(const ReadBytes& read) : read_{read} {}

  template <typename T>
  T number() {
    T value{};
    raw({reinterpret_cast<char*>(&value), sizeof(value)});
    return value;
  }

  void raw(std::span<char> into) {
    if (read_(into) != into.size()) damaged("it is truncated");
    digest_.add({into.data(), into.size()});
  }

  void check() {
    const std::uint64_t expected = digest_.value();
    if (number<std::uint64_t>() != expected) damaged("a checksum is wrong");
  }

  /// Takes memory only as blocks arrive.
  Buffer<std::byte> section(std::size_t size) {
    Buffer<std::byte> bytes;
    while (bytes.size() < size) {
      const auto stored = number<std::uint32_t>();
      if (stored > ZSTD_compressBound(block_bytes)) damaged("a block is too long");
      frame_.resize(stored);
      raw(frame_);
      check();
      bytes.reserve(size);
      const std::size_t start = bytes.size();
      bytes.resize(std::min(size, start + block_bytes));
      if (ZSTD_decompress(bytes.data() + start, bytes.size() - start, frame_.data(), stored) !=
          bytes.size() - start) {
        damaged("a block has a wrong size");
      }
    }
    return bytes;
  }

 private:
  const ReadBytes& read_;
  Digest digest_;
  Buffer<char> frame_;
};

}  // namespace

void write_state(const State& state, const std::function<void(std::string_view)>& write) {
  const Snapshot& sketch = state.sketch;
  json sizes = json::object();
  for (const auto& [name, array] : sketch.arrays) sizes[name] = array.bytes.size();
  // MessagePack, unlike JSON, keeps names that are not UTF-8 and numbers that are not finite.
  std::string description;
  json::to_msgpack({{"kind", sketch.kind},
                    {"parameters", to_description(sketch.parameters)},
                    {"facts", to_description(sketch.facts)},
                    {"arrays", sizes},
                    {"inputs", state.inputs}},
                   description);

  Digest digest;
  const auto put = [&](std::string_view bytes) {
    digest.add(bytes);
    write(bytes);
  };
  FrameCompressor compressor{1};
  std::string frame;
  const auto put_section = [&](std::string_view bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += block_bytes) {
      frame.clear();
      compressor.append_frame(bytes.substr(at, block_bytes), frame);
      put(bytes_of(static_cast<std::uint32_t>(frame.size())));
      put(frame);
      put(bytes_of(digest.value()));
    }
  };
  put(magic);
  put(bytes_of(state_version));
  put(bytes_of(std::uint64_t{description.size()}));
  put(bytes_of(digest.value()));
  put_section(description);
  for (const auto& [name, array] : sketch.arrays) {
    put_section({reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size()});
  }
}

State read_state(const ReadBytes& read, std::size_t most_bytes) {
  BlockReader reader{read};
  if (bytes_of(reader.number<std::uint64_t>()) != magic) throw InputError{"it is not a weir state"};
  const auto version = reader.number<std::uint32_t>();
  const auto description_bytes = reader.number<std::uint64_t>();
  reader.check();
  if (version != state_version) {
    throw InputError{
        fmt::format("the state has format version {}, and this weir reads {}; upgrade weir",
                    version, state_version)};
  }
  if (description_bytes > std::min(longest_description, most_bytes))
    damaged("its description is too long");
  const Buffer<std::byte> packed = reader.section(description_bytes);
  const auto* const begin = reinterpret_cast<const char*>(packed.data());

  State state;
  try {
    DepthCheck shallow;
    if (!json::sax_parse(begin, begin + packed.size(), &shallow, json::input_format_t::msgpack))
      damaged("its description cannot be read");
    const json description = json::from_msgpack(begin, begin + packed.size());
    state.sketch = {description.at("kind"), from_description(description.at("parameters")),
                    from_description(description.at("facts"))};
    description.at("inputs").get_to(state.inputs);
    for (const auto& [name, size] :
         description.at("arrays").get<std::map<std::string, std::uint64_t>>()) {
      if (size > most_bytes) throw BudgetError{"the state is too large for this machine's memory"};
      most_bytes -= size;
      state.sketch.own(name, reader.section(size));
    }
  } catch (const json::exception&) {
    damaged("its description lacks a field");
  }
  char extra = 0;
  if (read({&extra, 1}) != 0) damaged("bytes follow its end");
  return state;
}

void save_state(const std::string& path, const State& state) {
  OutputFile file{path};
  write_state(state, [&](std::string_view bytes) { file.write(bytes); });
  file.commit();
}

State load_state(const std::string& path, std::size_t most_bytes) {
  std::ifstream file{path, std::ios::binary};
  if (!file) throw_errno(path + ": cannot open it");
  try {
    return read_state(
        [&](std::span<char> into) {
          file.read(into.data(), std::ssize(into));
          return static_cast<std::size_t>(file.gcount());
        },
        most_bytes);
  } catch (const Error&) {
    rethrow_at(std::current_exception(), path);
  }
}

std::string encode_state(const State& state) {
  std::string bytes;
  write_state(state, [&](std::string_view more) { bytes += more; });
  return bytes;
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
  std::string head(magic.size(), '\0');
  std::ifstream{path, std::ios::binary}.read(head.data(), std::ssize(head));
  return head == magic;
}

}  // namespace weir
