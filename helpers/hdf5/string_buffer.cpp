#include "string_buffer.hpp"

#include <cstring>

#include <weir/io/cells/cell_stream.hpp>

namespace weir::hdf5 {

StringBuffer::StringBuffer(hid_t stored_type, std::size_t count, const std::string& what)
    : type_{H5Tcopy(stored_type), what} {
  if (H5Tget_class(type_) != H5T_STRING) damaged(what + " is not text");
  if (checked(H5Tis_variable_str(type_), what) > 0) {
    variable_.resize(count);
    return;
  }
  width_ = H5Tget_size(type_);
  if (width_ == 0 || width_ > cell_stream::longest_name) damaged(what + " has too long a text");
  // The library then takes off the blanks with which Fortran and R may pad.
  checked(H5Tset_strpad(type_, H5T_STR_NULLPAD), what);
  fixed_.resize(count * width_);
}

StringBuffer::~StringBuffer() {
  for (char* const text : variable_) H5free_memory(text);
}

void* StringBuffer::data() {
  if (width_ > 0) return fixed_.data();
  return static_cast<void*>(variable_.data());
}

std::string StringBuffer::at(std::size_t position) const {
  if (width_ == 0) return variable_[position] != nullptr ? variable_[position] : "";
  const char* const text = fixed_.data() + position * width_;
  return {text, ::strnlen(text, width_)};
}

}  // namespace weir::hdf5
