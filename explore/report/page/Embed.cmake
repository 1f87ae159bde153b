# Writes page.html to OUTPUT as a C++ string, with each {{file.ext}} in it
# replaced by that file.
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
string(REGEX MATCHALL "{{[a-z]+\\.[a-z]+}}" marks "${page}")
foreach(mark IN LISTS marks)
  string(REGEX REPLACE "[{}]" "" name ${mark})
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${name} text)
  string(REPLACE ${mark} "${text}" page "${page}")
endforeach()
file(WRITE ${OUTPUT} "R\"page(${page})page\"\n")
