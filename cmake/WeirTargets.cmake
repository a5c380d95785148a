# Settings for weir's own targets. None of them reaches a program that links weir.
function(weir_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Contraction would undo the error-free sums of double-double arithmetic.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wno-missing-field-initializers
                                           -ffp-contract=off -fno-math-errno)
  # The files of a folder are compiled together, since their headers take most of the time.
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WEIR_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  if(WEIR_WARNINGS_AS_ERRORS)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# Each layer is reached through an include folder of its own, so including a layer that a target
# does not link fails to compile.
function(weir_add_layer layer)
  set(root ${PROJECT_BINARY_DIR}/include/${layer})
  file(MAKE_DIRECTORY ${root}/weir)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${layer} ${root}/weir/${layer} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${layer}/*.cpp)
  add_library(weir_${layer} STATIC ${sources})
  set_target_properties(weir_${layer} PROPERTIES EXPORT_NAME ${layer})
  target_include_directories(weir_${layer} PUBLIC $<BUILD_INTERFACE:${root}>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  weir_configure(weir_${layer})
endfunction()
