#pragma once

#include <string>

#include <nlohmann/json.hpp>

namespace weir::cli {

using Json = nlohmann::ordered_json;

/// One line. Bytes that are not UTF-8 become U+FFFD, and numbers that are not finite become null.
inline std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace weir::cli
