find_package(Catch2 CONFIG REQUIRED)
include(Catch)

file(GLOB sources CONFIGURE_DEPENDS *.cpp engine/*.cpp io/*.cpp operators/*.cpp jobs/*.cpp)
add_executable(weir_tests ${sources})
target_include_directories(weir_tests PRIVATE .)
target_link_libraries(weir_tests PRIVATE weir::weir Catch2::Catch2 Eigen3::Eigen fmt::fmt hwy::hwy
                                         nlohmann_json::nlohmann_json)
target_compile_definitions(weir_tests PRIVATE WEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                              WEIR_BINARY_DIR="${PROJECT_BINARY_DIR}")
# The tests' own code need not be fast, and compiles in half the time this way.
target_compile_options(weir_tests PRIVATE -O1)

if(TARGET weir_cli)
  file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
  if(NOT TARGET weir_mpi)
    list(FILTER command_sources EXCLUDE REGEX mpi_test)
  endif()
  target_sources(weir_tests PRIVATE ${command_sources})
endif()
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
weir_configure(weir_tests)
catch_discover_tests(weir_tests PROPERTIES TIMEOUT 240)

add_executable(weir_stages bench/stages.cpp)
target_link_libraries(weir_stages PRIVATE weir::weir fmt::fmt)
set(parallel_for _ZN4weir12parallel_forEmRKSt8functionIFvmEE)
set(thread_count _ZN4weir12thread_countEv)
target_compile_definitions(weir_stages PRIVATE WEIR_PARALLEL_FOR="${parallel_for}" WEIR_THREAD_COUNT="${thread_count}")
target_link_options(weir_stages PRIVATE LINKER:--wrap=${parallel_for},--wrap=${thread_count})
weir_configure(weir_stages)

add_test(NAME installed_package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed_package ${PROJECT_BINARY_DIR})
set_tests_properties(installed_package PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")

if(WEIR_PYTHON)
  add_test(NAME python COMMAND ${WEIR_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES ENVIRONMENT
                                         "PYTHONPATH=${PROJECT_BINARY_DIR}/python;WEIR=${PROJECT_BINARY_DIR}/weir")
endif()
