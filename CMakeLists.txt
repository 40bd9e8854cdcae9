cmake_minimum_required(VERSION 3.18)
project(dinn VERSION 0.1.0 LANGUAGES C)

option(DINN_TESTS "Build the tests, which need cmocka and MPFR" OFF)
option(DINN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(DINN_ENGINE_ONLY "Build only the backends, which need no library but OpenMP" OFF)
option(DINN_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers
                    -fno-semantic-interposition)
# Bounds depend on these. They come after CFLAGS, and so undo any -ffast-math there.
add_compile_options(-fno-fast-math -frounding-math -ffp-contract=off -fno-math-errno)
if(DINN_WERROR)
  add_compile_options(-Werror)
endif()
if(DINN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(include src src/host)

find_package(OpenMP REQUIRED)
add_subdirectory(src/host/backend)

if(DINN_TESTS)
  add_executable(engine_digest tests/engine_digest.c tests/draw.c)
  target_link_libraries(engine_digest PRIVATE dinn_engine)
endif()
if(DINN_ENGINE_ONLY)
  return()
endif()

find_package(PkgConfig REQUIRED)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
find_library(CSV_LIBRARY csv REQUIRED)

set(folders api bounds data model recipe store train)
list(TRANSFORM folders REPLACE "(.+)" "src/host/\\1/*.c")
file(GLOB library_sources CONFIGURE_DEPENDS ${folders})
add_library(libdinn STATIC ${library_sources})
set_target_properties(libdinn PROPERTIES OUTPUT_NAME dinn)
target_include_directories(libdinn SYSTEM PUBLIC ${HDF5_INCLUDE_DIRS})
target_link_libraries(libdinn PUBLIC dinn_engine ${HDF5_C_LIBRARIES} PkgConfig::YAML
                                     PkgConfig::JANSSON ${CSV_LIBRARY})

file(GLOB program_sources CONFIGURE_DEPENDS src/host/cli/*.c)
add_executable(dinn ${program_sources})
target_link_libraries(dinn PRIVATE libdinn)

if(DINN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
