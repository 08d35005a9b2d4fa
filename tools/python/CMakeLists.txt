# profdiff profiles Python commands with the package, and finds it in ../share/profkit/python.
set(place share/profkit/python)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${place})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/profkit ${PROJECT_BINARY_DIR}/${place}/profkit SYMBOLIC)
install(DIRECTORY profkit DESTINATION ${place} PATTERN __pycache__ EXCLUDE)
