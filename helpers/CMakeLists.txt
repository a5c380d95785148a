# Programs that read one kind of file for weir, so that only they load its library.
set(helper_folder ${CMAKE_INSTALL_LIBEXECDIR}/weir)
set(installed_folder ${CMAKE_INSTALL_FULL_LIBEXECDIR}/weir)
cmake_path(RELATIVE_PATH installed_folder BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE from_bin)
file(REAL_PATH ${CMAKE_BINARY_DIR} build_tree)
set_property(
  SOURCE ${PROJECT_SOURCE_DIR}/io/helper/helper_program.cpp TARGET_DIRECTORY weir_io
  PROPERTY COMPILE_DEFINITIONS
           WEIR_HELPERS_FROM_BIN="${from_bin}"
           WEIR_HELPERS_INSTALLED="${installed_folder}"
           WEIR_HELPERS_PACKAGED="/usr/libexec/weir"
           WEIR_HELPERS_BUILT="${PROJECT_BINARY_DIR}"
           WEIR_BUILD_TREE="${build_tree}")

# Builds weir-NAME from the folder NAME, with the libraries that follow.
function(weir_add_helper name)
  file(GLOB sources CONFIGURE_DEPENDS common/*.cpp ${name}/*.cpp)
  add_executable(weir_${name} ${sources})
  set_target_properties(weir_${name} PROPERTIES OUTPUT_NAME weir-${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  # It shares headers with weir, but no code.
  target_include_directories(weir_${name} PRIVATE . ${PROJECT_BINARY_DIR}/include/engine ${PROJECT_BINARY_DIR}/include/io)
  target_link_libraries(weir_${name} PRIVATE Boost::headers Threads::Threads fmt::fmt ${ARGN})
  weir_configure(weir_${name})
  add_dependencies(weir weir_${name})
  if(SKBUILD)
    install(TARGETS weir_${name} DESTINATION weir)
  else()
    install(TARGETS weir_${name} DESTINATION ${helper_folder})
  endif()
endfunction()

# Debian's shared libhdf5 loads curl and some twenty more libraries for S3. They take 6M, which the least
# memory budget does not have, and a wheel would depend on them.
function(weir_prefer_static_hdf5 libraries)
  find_library(weir_hdf5_archive libhdf5.a PATHS ${weir_libhdf5_LIBRARY_DIRS} NO_DEFAULT_PATH)
  if(NOT weir_hdf5_archive)
    return()
  endif()
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_INCLUDES ${weir_libhdf5_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_LIBRARIES ${weir_hdf5_archive} sz z ${CMAKE_DL_LIBS} Threads::Threads)
  check_cxx_source_compiles("#include <hdf5.h>\nint main() { return H5Fopen(\"\", 0, 0) < 0; }" weir_hdf5_archive_links)
  if(weir_hdf5_archive_links)
    add_library(weir_static_hdf5 INTERFACE IMPORTED)
    target_include_directories(weir_static_hdf5 INTERFACE ${CMAKE_REQUIRED_INCLUDES})
    target_link_libraries(weir_static_hdf5 INTERFACE ${CMAKE_REQUIRED_LIBRARIES})
    set(${libraries} weir_static_hdf5 PARENT_SCOPE)
  endif()
endfunction()

if(WEIR_BUILD_HDF5)
  # Debian's plain "hdf5" may stand for a build with MPI.
  pkg_search_module(weir_libhdf5 QUIET IMPORTED_TARGET hdf5-serial>=1.10.7 hdf5>=1.10.7)
  pkg_check_modules(weir_liblzf QUIET IMPORTED_TARGET liblzf)
  if(weir_libhdf5_FOUND AND weir_liblzf_FOUND)
    set(libhdf5 PkgConfig::weir_libhdf5)
    if(WEIR_STATIC_HDF5)
      weir_prefer_static_hdf5(libhdf5)
    endif()
    weir_add_helper(hdf5 ${libhdf5} PkgConfig::weir_liblzf PkgConfig::weir_libisal PkgConfig::weir_libzstd)
  else()
    message(STATUS "Without libhdf5 and liblzf, weir will not read .h5ad and .h5 files")
  endif()
endif()

if(WEIR_BUILD_ARROW)
  include(${PROJECT_SOURCE_DIR}/cmake/WeirArrow.cmake)
  weir_find_arrow()
  if(TARGET weir_libparquet)
    weir_add_helper(arrow weir_libparquet nlohmann_json::nlohmann_json)
    # On another machine, the libraries can be put beside it. A path of its own for the build tree would be padded
    # with empty entries, which stand for the working directory.
    set_target_properties(weir_arrow PROPERTIES INSTALL_RPATH "$ORIGIN/arrow/lib" INSTALL_RPATH_USE_LINK_PATH ON
                                                BUILD_WITH_INSTALL_RPATH ON)
    set_property(SOURCE ${PROJECT_SOURCE_DIR}/io/columnar/arrow_program.cpp TARGET_DIRECTORY weir_io
                 PROPERTY COMPILE_DEFINITIONS WEIR_ARROW_VERSION="${weir_arrow_VERSION}")
  else()
    message(STATUS "Without Apache Arrow, weir will not read Parquet and Arrow files; scripts/setup installs it")
  endif()
endif()
