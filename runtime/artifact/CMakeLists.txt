# Relative to runtime/, like the target's other sources, which tests rely on.
set_property(TARGET hetero_runtime APPEND PROPERTY SOURCES
  artifact/Choose.cpp
  artifact/Envelope.cpp
  artifact/Format.cpp
  artifact/LinkObject.cpp
  artifact/Load.cpp
  artifact/Validate.cpp)
