cmake_minimum_required(VERSION 3.22)
project(weir_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(weir 0.1 REQUIRED)
  enable_testing()
endif()

# Each example checks its own result, and fails if that is wrong.
foreach(example IN ITEMS larger_than_memory live_socket push_batches host_flow_graph custom_operator
                         custom_source_and_sketch pca_and_regression resumable_job)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE weir::weir)
  if(COMMAND weir_configure)
    weir_configure(${example})
  endif()
  add_test(NAME example_${example} COMMAND ${example})
endforeach()
