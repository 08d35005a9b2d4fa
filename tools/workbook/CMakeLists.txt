pkg_check_modules(WORKBOOK_NEEDS REQUIRED IMPORTED_TARGET xlsxwriter)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tools_workbook STATIC ${sources})
target_link_libraries(tools_workbook PUBLIC tools_common PkgConfig::WORKBOOK_NEEDS m)
