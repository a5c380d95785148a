add_executable(weir_transcribe transcribe.cpp)
target_link_libraries(weir_transcribe PRIVATE weir_io fmt::fmt)
weir_configure(weir_transcribe)
