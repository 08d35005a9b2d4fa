file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(prof2xlsx ${sources})
target_link_libraries(prof2xlsx PRIVATE tools_workbook)
install(TARGETS prof2xlsx)
