# The commands see only the library's public headers.
pkg_check_modules(TOOL_NEEDS REQUIRED IMPORTED_TARGET jansson libutf8proc)

file(GLOB_RECURSE common_sources CONFIGURE_DEPENDS common/*.c)
add_library(tools_common STATIC ${common_sources})
target_include_directories(tools_common PUBLIC .)
target_link_libraries(tools_common PUBLIC analysis_static PRIVATE PkgConfig::TOOL_NEEDS m)

foreach(tool profgraph profconv profplot)
  file(GLOB sources CONFIGURE_DEPENDS ${tool}/*.c)
  add_executable(${tool} ${sources})
  target_link_libraries(${tool} PRIVATE tools_common)
  install(TARGETS ${tool})
endforeach()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  file(GLOB sources CONFIGURE_DEPENDS profrec/*.c)
  add_executable(profrec ${sources})
  target_compile_definitions(profrec PRIVATE _GNU_SOURCE)
  target_link_libraries(profrec PRIVATE tools_common m ${CMAKE_DL_LIBS})
  install(TARGETS profrec)
endif()

pkg_check_modules(PLOT_NEEDS REQUIRED IMPORTED_TARGET pangocairo cairo-png cairo-pdf cairo-svg)
target_link_libraries(profplot PRIVATE PkgConfig::PLOT_NEEDS m)

# A folder that needs more than the above has a list of its own.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
