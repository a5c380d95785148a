cmake_minimum_required(VERSION 3.22)
project(
  weir
  VERSION 0.1.0
  DESCRIPTION "Sparse eigenvectors and least squares in one pass and bounded memory"
  LANGUAGES CXX)

option(WEIR_BUILD_CLI "Build the weir command" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BUILD_PYTHON "Build the Python module" OFF)
option(WEIR_BUILD_HDF5 "Build weir-hdf5, which reads single-cell files, if libhdf5 is there" ON)
option(WEIR_STATIC_HDF5 "Link libhdf5 into weir-hdf5 statically, where that works" ON)
option(WEIR_BUILD_ARROW "Build weir-arrow, which reads Parquet and Arrow files, if Apache Arrow is there" ON)
set(WEIR_ARROW_PREFIX "" CACHE PATH "Where Apache Arrow is, if neither the system nor scripts/setup has installed it")
option(WEIR_BUILD_FUZZERS "Build the libFuzzer targets; needs clang" OFF)
option(WEIR_UNITY_BUILD "Compile the files of each folder together" ON)
option(WEIR_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

macro(weir_find)
  find_package(${ARGN} REQUIRED)
endmacro()
include(cmake/WeirDependencies.cmake)
# These are headers that only weir's own sources include.
find_package(Eigen3 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(FastFloat CONFIG REQUIRED)

include(GNUInstallDirs)
include(cmake/WeirTargets.cmake)

weir_add_layer(engine)
target_link_libraries(weir_engine PUBLIC Boost::headers Threads::Threads TBB::tbb
                      PRIVATE fmt::fmt PkgConfig::weir_libutf8proc)

weir_add_layer(io)
# Highway has this file include itself.
set_source_files_properties(io/text/scan.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(
  weir_io
  PUBLIC weir_engine
  PRIVATE fmt::fmt hwy::hwy BZip2::BZip2 PkgConfig::weir_libzstd PkgConfig::weir_liblzma
          PkgConfig::weir_libisal PkgConfig::weir_libxxhash ${CMAKE_DL_LIBS}
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> $<BUILD_INTERFACE:FastFloat::fast_float>)

weir_add_layer(operators)
set_source_files_properties(operators/linalg/narrow_square.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(
  weir_operators
  PUBLIC weir_engine
  PRIVATE fmt::fmt hwy::hwy hwy::hwy_contrib PkgConfig::weir_openblas $<BUILD_INTERFACE:Eigen3::Eigen>)

weir_add_layer(jobs)
target_link_libraries(weir_jobs PUBLIC weir_operators weir_io PRIVATE fmt::fmt)

add_library(weir INTERFACE)
add_library(weir::weir ALIAS weir)
target_link_libraries(weir INTERFACE weir_jobs)

add_subdirectory(helpers)
if(WEIR_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(WEIR_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(WEIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/transcribe)
  add_subdirectory(examples)
endif()
if(WEIR_BUILD_TESTS OR WEIR_BUILD_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/WeirInstall.cmake)
endif()
