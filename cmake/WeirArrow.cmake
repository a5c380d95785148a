# Defines the target weir_libparquet, and weir_arrow_VERSION, if Apache Arrow is to be had: in WEIR_ARROW_PREFIX, from
# the system, or where scripts/setup puts conda-forge's build.
function(weir_find_arrow)
  set(data_home $ENV{XDG_DATA_HOME})
  if(NOT data_home)
    set(data_home $ENV{HOME}/.local/share)
  endif()
  # No other search must see these prefixes, whose zstd or fmt would take the place of the system's.
  if(WEIR_ARROW_PREFIX)
    set(CMAKE_PREFIX_PATH ${WEIR_ARROW_PREFIX})
    unset(weir_arrow_FOUND CACHE)
  endif()
  pkg_check_modules(weir_arrow QUIET parquet>=21)
  if(NOT weir_arrow_FOUND)
    set(CMAKE_PREFIX_PATH ${data_home}/weir/arrow /opt/weir/arrow)
    pkg_check_modules(weir_arrow QUIET parquet>=21)
  endif()
  if(NOT weir_arrow_FOUND)
    return()
  endif()

  # Nor must the compiler see other headers than Arrow's there.
  set(headers ${PROJECT_BINARY_DIR}/include/libparquet)
  file(MAKE_DIRECTORY ${headers})
  foreach(folder IN ITEMS arrow parquet)
    file(CREATE_LINK ${weir_arrow_INCLUDEDIR}/${folder} ${headers}/${folder} SYMBOLIC)
  endforeach()
  add_library(weir_libparquet INTERFACE IMPORTED)
  target_include_directories(weir_libparquet INTERFACE ${headers})
  # The linker also finds the libstdc++ of conda-forge's build in that folder.
  target_link_directories(weir_libparquet INTERFACE ${weir_arrow_LIBDIR})
  target_link_libraries(weir_libparquet INTERFACE parquet arrow)
endfunction()
