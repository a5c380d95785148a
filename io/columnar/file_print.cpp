#include <algorithm>

#include <weir/engine/memory.hpp>
#include <weir/io/bytes/digest.hpp>
#include <weir/io/columnar/file_print.hpp>

namespace weir {
namespace {

constexpr std::uint64_t sample_bytes = 64_KiB;
constexpr std::uint64_t samples = 128;
constexpr std::uint64_t end_bytes = 1_MiB;

}  // namespace

std::uint64_t file_print(const Descriptor& file, std::span<const PartitionKey> keys) {
  const std::uint64_t size = file.size();
  Digest digest;
  digest.add(spelled_keys(keys) + std::to_string(size));
  std::string bytes;
  const auto add_from = [&](std::uint64_t offset) {
    bytes.resize(std::min(sample_bytes, size - offset));
    file.fetch(offset, bytes);
    digest.add(bytes);
  };
  const std::uint64_t sampled = size > largest_whole_print ? size - end_bytes : 0;
  for (std::uint64_t sample = 0; sample < samples && sampled > 0; ++sample)
    add_from(sampled / samples * sample);
  for (std::uint64_t offset = sampled; offset < size; offset += sample_bytes) add_from(offset);
  return digest.value();
}

std::string spelled_keys(std::span<const PartitionKey> keys) {
  std::string text;
  for (const PartitionKey& key : keys) text += key.name + '=' + key.value.value_or("") + '/';
  return text;
}

}  // namespace weir
