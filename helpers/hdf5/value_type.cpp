#include "value_type.hpp"

#include <bit>

#include <weir/engine/error.hpp>

namespace weir::hdf5 {

ValueType::ValueType(const Node& dataset) {
  const std::string& what = dataset.path();
  const Handle stored = dataset.type();
  const H5T_class_t family = H5Tget_class(stored);
  stored_bytes = H5Tget_size(stored);
  // h5py writes booleans as an enumeration, and PyTables as a bit field.
  const bool boolean = stored_bytes == 1 && (family == H5T_BITFIELD ||
                                             (family == H5T_ENUM && H5Tget_nmembers(stored) == 2));
  if (family == H5T_FLOAT) {
    kind = 'f';
    in_memory = {H5Tcopy(stored_bytes <= sizeof(float) ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE),
                 what};
  } else if (family == H5T_INTEGER) {
    kind = H5Tget_sign(stored) == H5T_SGN_NONE ? 'u' : 'i';
    in_memory = {H5Tget_native_type(stored, H5T_DIR_ASCEND), what};
  } else if (boolean) {
    kind = 'b';
    in_memory = stored;
  } else {
    throw InputError{what + " does not hold real numbers"};
  }
  bytes = H5Tget_size(in_memory);
  if (!std::has_single_bit(bytes) || bytes > sizeof(double) || stored_bytes > sizeof(long double))
    damaged(what + " has numbers of an unknown size");
  converted = checked(H5Tequal(stored, in_memory), what) == 0;
}

}  // namespace weir::hdf5
