#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace weir {

class Window;

/// The formats that weir-arrow reads.
enum class ColumnarForm : std::uint8_t { parquet, arrow_file, arrow_stream };

/// That many first bytes tell the form.
inline constexpr std::size_t columnar_signature_bytes = 8;

/// Throws an InputError for a related format that cannot be read.
std::optional<ColumnarForm> columnar_form(std::string_view start);

/// The same for an input, of which it waits for no more bytes than it has to. It also throws if
/// only the name is that of such a file.
std::optional<ColumnarForm> columnar_form(Window& window, std::string_view name);

bool has_columnar_name(std::string_view name);

}  // namespace weir
