file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(profdiff ${sources})
target_link_libraries(profdiff PRIVATE tools_history tools_workbook PkgConfig::TOOL_NEEDS m)
install(TARGETS profdiff)
