find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir OUTPUT_VARIABLE pybind11_hint
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 CONFIG REQUIRED HINTS ${pybind11_hint})

pybind11_add_module(_core NO_EXTRAS arrays.cpp module.cpp results.cpp session.cpp)
target_link_libraries(_core PRIVATE weir::weir)
weir_configure(_core)

if(SKBUILD)
  install(TARGETS _core DESTINATION weir)
  return()
endif()

# build/python is then a folder to put on PYTHONPATH.
set(package ${CMAKE_CURRENT_BINARY_DIR}/weir)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/weir weir/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/weir/${module} ${package}/${module} SYMBOLIC)
endforeach()
set(WEIR_PYTHON ${Python_EXECUTABLE} PARENT_SCOPE)
