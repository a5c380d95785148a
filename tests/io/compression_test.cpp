#include <fmt/format.h>

#include <weir/io/bytes/codec.hpp>

#include "support.hpp"

namespace weir::test {
namespace {

std::string some_edges(int count) {
  std::string text;
  for (int at = 0; at < count; ++at) text += fmt::format("{} {} 2\n", at, at * 7919LL % 100'003);
  return text;
}

}  // namespace

TEST_CASE("compressed streams are read across their members, and damage is never an end") {
  const std::string tool = GENERATE(as<std::string>{}, "zstd", "gzip", "bzip2", "xz");
  const Scratch scratch;
  const std::string plain = some_edges(40'000);
  scratch.write("plain", plain);
  const std::string packed = scratch.output(tool + " -c plain");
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
  const Scratch scratch;
  scratch.write("plain", some_edges(100));
  std::string packed = scratch.output(fmt::format("{0} -c plain; {0} -c plain", tool));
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
  const Scratch scratch;
  scratch.write("plain", "1 2 2\n");
  const std::string skippable{"\x50\x2a\x4d\x18\3\0\0\0abc", 11};
  CHECK(records_of("a", skippable + scratch.output("zstd --long=31 < plain") + skippable,
                   Records::entries) == "1 2 2\n");

  scratch.output("head -c 40000000 < <(yes '1 2') | zstd -1 --long=27 > long.zst");
  struct Count final : Sink {
    void update(const Batch& batch) override { records += batch.records(); }
    std::size_t records = 0;
  } count;
  const auto read_within = [&](std::size_t memory) {
    Graph{{.memory = memory}}.into(count).run(
        open(scratch.path("long.zst"), {.format = FileFormat::edges}));
  };
  read_within(512_MiB);
  CHECK(count.records == 10'000'000);
  require_error([&] { read_within(64_MiB); }, {"long.zst", "zstd window", "use --memory 512M"});
}

}  // namespace weir::test
