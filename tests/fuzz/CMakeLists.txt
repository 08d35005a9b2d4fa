add_library(fuzz_steps STATIC digest.c steps.c trial.c)
target_compile_definitions(fuzz_steps PRIVATE SAMPLES="${PROJECT_SOURCE_DIR}/samples"
  INTERFACE CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
target_include_directories(fuzz_steps INTERFACE .)
target_link_libraries(fuzz_steps PUBLIC analysis_static analysis_internals m)

add_executable(fuzz_formats formats.c)
target_link_libraries(fuzz_formats PRIVATE analysis_static analysis_internals)
set_target_properties(fuzz_formats PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Only clang can link the harness, but any build keeps it compiling.
add_library(fuzz_harness OBJECT harness.c mutator.c)
target_link_libraries(fuzz_harness PUBLIC fuzz_steps)

option(PROFKIT_FUZZ "Link the libFuzzer harness; tests/fuzz/run.py sets what else that needs" OFF)
if(PROFKIT_FUZZ)
  # Coverage is counted in the library alone.
  target_compile_options(fuzz_steps PUBLIC -fno-sanitize=fuzzer-no-link)
  add_executable(fuzzer $<TARGET_OBJECTS:fuzz_harness>)
  target_link_libraries(fuzzer PRIVATE fuzz_steps)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=pa_input_open_within)
  set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
