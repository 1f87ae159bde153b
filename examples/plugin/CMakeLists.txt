# A project of its own. From the root of a built Hetero:
#
#   cmake -S examples/plugin -B build/plugin -DHeteroPlugin_DIR=$PWD/build
#   cmake --build build/plugin

cmake_minimum_required(VERSION 3.25)
project(ExamplePlugin LANGUAGES CXX)

find_package(HeteroPlugin REQUIRED CONFIG)

add_library(ExamplePlugin MODULE ExamplePlugin.cpp)
target_link_libraries(ExamplePlugin PRIVATE Hetero::plugin)
