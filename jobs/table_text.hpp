#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

using Cells = std::vector<std::vector<std::string>>;

/// Rows in columns. `align` has an l or an r for each.
std::string aligned(const Cells& rows, std::string_view align);

/// Without the control characters by which a name could take over a terminal.
std::string printable(std::string_view text);

/// 1,234,567
std::string grouped(std::uint64_t count);

/// "1,000 rows (3 dropped for ...)"
std::string rows_read(std::uint64_t rows, std::uint64_t dropped);

/// To that many digits, or a dash if it is undefined.
std::string figure(double value, int digits = 6);

}  // namespace weir
