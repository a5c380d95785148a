#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/io/bytes/codec.hpp>

#include "support.hpp"

namespace weir::test {
namespace {

std::string some_edges(int count) {
  std::string text;
  for (int at = 0; at < count; ++at) text += fmt::format("{} {} 2\n", at, at * 7919LL % 100'003);
  return text;
}

/// Turns a gzip member into one of BGZF, which states its length.
std::string with_length(std::string member) {
  member[3] = 4;
  const std::size_t last = member.size() + 7;
  return member.insert(
      10, std::string{"\6\0BC\2\0", 6} + static_cast<char>(last) + static_cast<char>(last >> 8U));
}

}  // namespace

TEST_CASE("compressed streams are read across their members, and damage is never an end") {
  const std::string tool = GENERATE(as<std::string>{}, "zstd", "gzip", "bzip2", "xz");
  const Folder folder;
  const std::string plain = some_edges(40'000);
  folder.write("plain", plain);
  const std::string packed = folder.output(tool + " -c plain");
  INFO(tool);
  CHECK(records_of("a", packed + packed, Records::entries) == plain + plain);
  for (const std::size_t size : {packed.size() / 2, packed.size() - 1}) {
    require_error([&] { records_of("cut", packed.substr(0, size), Records::entries); },
                  {"cut", tool, "truncated"});
  }
  std::string damaged = packed;
  damaged[packed.size() - 3] ^= 0x10;
  require_error([&] { records_of("bad", damaged, Records::entries); }, {"bad", tool, "corrupt"});
}

TEST_CASE("codecs take their input a byte at a time") {
  const std::string tool = GENERATE(as<std::string>{}, "zstd", "gzip", "bzip2", "xz");
  const Folder folder;
  folder.write("plain", some_edges(100));
  std::string packed = folder.output(fmt::format("{0} -c plain; {0} -c plain", tool));
  const auto codec = codec_for(packed);
  std::string plain(10'000, ' ');
  std::span<char> room{plain};
  bool whole = false;
  for (char& byte : packed) {
    for (std::span<char> input{&byte, 1}; !input.empty();) whole = codec->step(input, room);
  }
  CHECK(whole);
  CHECK(plain.substr(0, plain.size() - room.size()) == some_edges(100) + some_edges(100));
}

TEST_CASE(
    "zstd's skippable frames are passed over, and long windows are held to the memory limit") {
  const Folder folder;
  folder.write("plain", "1 2 2\n");
  const std::string skippable{"\x50\x2a\x4d\x18\3\0\0\0abc", 11};
  CHECK(records_of("a", skippable + folder.output("zstd --long=31 < plain") + skippable,
                   Records::entries) == "1 2 2\n");

  folder.output("head -c 40000000 < <(yes '1 2') | zstd -1 --long=27 > long.zst");
  struct Count final : Sink {
    void update(const Batch& batch) override { records += batch.records(); }
    std::size_t records = 0;
  } count;
  const auto read_within = [&](std::size_t memory) {
    Graph{{.memory = memory}}.into(count).run(
        open(folder.path("long.zst"), {.format = FileFormat::edges}));
  };
  read_within(512_MiB);
  CHECK(count.records == 10'000'000);
  require_error([&] { read_within(64_MiB); }, {"long.zst", "zstd window", "use `memory=512M`"});
}

TEST_CASE("frames that are decompressed side by side come in order, whatever their sizes") {
  const std::string tool = GENERATE(as<std::string>{}, "zstd", "gzip", "bzip2");
  INFO(tool);
  const Folder folder;
  std::string plain;
  std::string packed;
  const auto add = [&](const std::string& text, int times, bool marked) {
    folder.write("part", text);
    const std::string frame = folder.output(tool + " -1 < <(cat part)");
    for (; times > 0; --times) {
      plain += text;
      packed += marked && tool == "gzip" ? with_length(frame) : frame;
    }
  };
  add(some_edges(4000), 15, true);
  add(some_edges(3001), 30, true);
  // One that outgrows its room for plain bytes, and one that outgrows that for packed bytes.
  add(fmt::format("{}", fmt::join(std::vector<std::string>(300'000, "1 2 2\n"), "")), 1, true);
  add(some_edges(200'000), 1, false);
  add(some_edges(2000), 30, true);
  if (tool == "gzip") {
    require_error([&] { records_of("cut", packed, Records::entries); }, {"BGZF", "truncated"});
    packed.append("\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0", 28);
  }
  CHECK((records_of("a", packed, Records::entries) == plain));
  require_error([&] { records_of("cut", packed.substr(0, packed.size() - 9), Records::entries); },
                {"cut", "truncated"});
  packed[packed.size() - 30'000] ^= 0x10;
  require_error([&] { records_of("bad", packed, Records::entries); }, {"bad"});
}

TEST_CASE("zeros after the last member are padding") {
  const Folder folder;
  const std::string packed =
      folder.output("echo 1 2 2 | " + GENERATE(as<std::string>{}, "gzip", "bzip2", "xz"));
  CHECK(records_of("a", packed + std::string(512, '\0'), Records::entries) == "1 2 2\n");
}

TEST_CASE("the blocks of an xz stream come in order, and its truncation shows") {
  const Folder folder;
  const std::string plain = some_edges(100'000);
  folder.write("plain", plain);
  const std::string packed = folder.output("xz -0 -T2 --block-size=100000 < plain");
  CHECK((records_of("a", packed, Records::entries) == plain));
  require_error([&] { records_of("cut", packed.substr(0, packed.size() / 2), Records::entries); },
                {"cut", "truncated"});
}

TEST_CASE("compressed files take turns only if allowed, and then in one order for any threads") {
  const Folder folder;
  std::vector<std::string> paths;
  std::string in_order;
  for (const int count : {60'000, 10, 90'000, 40'000}) {
    in_order += some_edges(count);
    folder.write("plain", some_edges(count));
    paths.push_back(folder.write(std::to_string(count), folder.output("zstd -c plain")));
  }
  const auto read = [&](int threads, bool interleave) {
    Transcript transcript{Records::entries};
    Graph{{.threads = threads}}.into(transcript).run(open_all(paths, {.interleave = interleave}));
    return transcript.text;
  };
  CHECK((read(2, false) == in_order));
  const std::string mixed = read(1, true);
  CHECK((mixed != in_order));
  CHECK((mixed == read(2, true)));
  CHECK(mixed.size() == in_order.size());

  // A window that needs more than its share makes the group go one by one.
  paths.push_back(folder.write("long", folder.output("zstd --long=27 < <(cat plain)")));
  CHECK((read(2, true) == in_order + some_edges(40'000)));
}

}  // namespace weir::test
