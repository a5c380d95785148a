#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <hdf5.h>

namespace weir::hdf5 {

/// Throws an InputError that says the file is damaged.
[[noreturn]] void damaged(std::string_view cause);

/// The same, with the library's reason for the last failure in reading `what`.
[[noreturn]] void cannot_read(std::string_view what);

/// Passes on the result of a call to the library, unless that has failed.
template <typename Result>
Result checked(Result result, std::string_view what) {
  if (result < 0) cannot_read(what);
  return result;
}

/// Owns an identifier of any kind.
class Handle {
 public:
  Handle() = default;
  Handle(hid_t id, std::string_view what) : id_{checked(id, what)} {}
  Handle(const Handle& other) : id_{other.id_} {
    if (id_ >= 0) H5Iinc_ref(id_);
  }
  Handle& operator=(Handle other) {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

}  // namespace weir::hdf5
