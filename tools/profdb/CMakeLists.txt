file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(profdb ${sources})
target_link_libraries(profdb PRIVATE tools_history m)
install(TARGETS profdb)
