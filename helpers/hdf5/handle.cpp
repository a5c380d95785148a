#include "handle.hpp"

#include <fmt/format.h>

#include <weir/engine/error.hpp>

namespace weir::hdf5 {

void damaged(std::string_view cause) { throw InputError{fmt::format("it is damaged: {}", cause)}; }

void cannot_read(std::string_view what) {
  // The innermost entry of the error stack is the one that names the cause.
  const auto take_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  std::string reason = "no reason given";
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &reason);
  damaged(fmt::format("the HDF5 library cannot read {} ({})", what, reason));
}

}  // namespace weir::hdf5
