# The manual's commands run, and its links lead somewhere.

set(python Python3::Interpreter -B)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md
  ${PROJECT_SOURCE_DIR}/*/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)

foreach(page IN LISTS pages)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${page})
  add_test(NAME commands:${name}
    COMMAND ${python} ${here}/test_commands.py ${PROJECT_BINARY_DIR} ${page})
  hetero_test_environment(commands:${name})
endforeach()

add_test(NAME links COMMAND ${python} ${here}/test_links.py ${pages}
  ${PROJECT_SOURCE_DIR}/CHANGELOG.md)

add_test(NAME docs-checks
  COMMAND ${python} ${here}/test_checks.py ${PROJECT_BINARY_DIR})
hetero_test_environment(docs-checks)
