# Builds against an installed dinn:  cmake -B build -G Ninja -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 4.4)
project(dinn_examples C)
find_package(dinn 0.1 REQUIRED)
add_executable(train_and_bound train_and_bound.c)
target_link_libraries(train_and_bound PRIVATE dinn::dinn)
