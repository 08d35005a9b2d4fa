# Writes into the folder `pages` the manual pages of the program `tool` and of its subcommands.
function(write_page name)
  execute_process(COMMAND "${tool}" ${ARGN} --help=man OUTPUT_FILE "${pages}/${name}.1"
    RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "Cannot write the manual page ${name}.1: ${status}")
  endif()
endfunction()

file(MAKE_DIRECTORY "${pages}")
get_filename_component(name "${tool}" NAME_WE)
write_page(${name})
execute_process(COMMAND "${tool}" --complete=COMMAND OUTPUT_VARIABLE listing)
string(REGEX REPLACE "\t[^\n]*\n" ";" subcommands "${listing}")
foreach(subcommand ${subcommands})
  write_page(${name}-${subcommand} ${subcommand})
endforeach()
