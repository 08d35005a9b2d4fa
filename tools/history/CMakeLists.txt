pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.25)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tools_history STATIC ${sources})
target_include_directories(tools_history SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})
target_link_libraries(tools_history PUBLIC tools_common PkgConfig::SQLITE PRIVATE PkgConfig::ZSTD m)

target_link_libraries(profplot PRIVATE tools_history)
