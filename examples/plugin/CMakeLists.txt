# A project of its own. It needs Hetero's development component (set
# CMAKE_PREFIX_PATH), or its build folder:
#
#   cmake -S examples/plugin -B build/plugin -DHetero_DIR=$PWD/build
#   cmake --build build/plugin

cmake_minimum_required(VERSION 3.25)
project(ExamplePlugin LANGUAGES CXX)

find_package(Hetero REQUIRED COMPONENTS development)

add_library(ExamplePlugin MODULE ExamplePlugin.cpp)
target_link_libraries(ExamplePlugin PRIVATE Hetero::plugin)
