#pragma once

#include <span>

#include <weir/io/bytes/descriptor.hpp>
#include <weir/io/input_path.hpp>

namespace weir {

/// Up to this size, all bytes of a file go into its print.
inline constexpr std::uint64_t largest_whole_print = std::uint64_t{16} << 20U;

/// A hash that tells one Parquet or Arrow file from another, and from its copy under other keys. Of
/// a larger file it has the size, the end with the footer, and samples from all over, since the
/// columns that are not needed should not be read. It is part of the state format.
std::uint64_t file_print(const Descriptor& file, std::span<const PartitionKey> keys);

/// "year=2024/month=1/"
std::string spelled_keys(std::span<const PartitionKey> keys);

}  // namespace weir
