cmake_minimum_required(VERSION 4.4)
file(STRINGS include/dinn.h version REGEX "^#define DINN_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(dinn VERSION ${version} LANGUAGES C
        DESCRIPTION "Neural networks on interval data, with guaranteed bounds")

option(DINN_TESTS "Build the tests, which need cmocka and MPFR" OFF)
option(DINN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(DINN_ENGINE_ONLY "Build only the backends, which need no library but OpenMP" OFF)
option(DINN_WERROR "Treat warnings as errors" OFF)
option(DINN_BUNDLE "Link as scripts/bundle needs: HDF5 statically, and the rest from ../lib" OFF)
set(DINN_CUDA AUTO CACHE STRING "Build the CUDA backend: ON, OFF, or AUTO for wherever nvcc is found")
set(DINN_OPENCL AUTO CACHE STRING "The same for OpenCL, which needs its headers and CLBlast's")
set(DINN_MPI AUTO CACHE STRING "The same for training with several processes, which needs MPI")

# Bounds depend on the compiler: GCC 12, for one, can drop a rounding to float when it vectorises.
# A cross-compiler for the emulated check may be a release behind.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 16 AND NOT DINN_ENGINE_ONLY)
  message(FATAL_ERROR "dinn needs GCC 16, and this is ${CMAKE_C_COMPILER_VERSION}; environment.yml has one")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers
                    -fno-semantic-interposition -ffunction-sections)
# Bounds depend on these. They come after CFLAGS, and so undo any -ffast-math there.
add_compile_options(-fno-fast-math -frounding-math -ffp-contract=off -fno-math-errno)
if(DINN_WERROR)
  add_compile_options(-Werror)
endif()
if(DINN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1 -O1)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(include src src/host)

find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
add_subdirectory(src/host/backend)
add_subdirectory(src/gpu)
add_subdirectory(src/cuda)
add_subdirectory(src/opencl)

if(DINN_TESTS)
  add_executable(engine_digest tests/engine_digest.c)
  target_link_libraries(engine_digest PRIVATE dinn_engine)
endif()
if(DINN_ENGINE_ONLY)
  return()
endif()

message(STATUS "If a library is missing, `scripts/setup build` or environment.yml installs it")
find_package(PkgConfig REQUIRED)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
find_package(ZLIB REQUIRED)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C NAMES protoc-c protoc REQUIRED) # the second calls protoc-gen-c
include(cmake/csv.cmake)
# Only their headers: OpenBLAS is loaded when a Gaussian process needs it.
pkg_check_modules(OPENBLAS REQUIRED openblas)
find_path(LAPACK_HEADERS lapack.h HINTS ${OPENBLAS_INCLUDE_DIRS} REQUIRED)

if(DINN_BUNDLE)
  # CMake's own switch for a static HDF5 would still bring in curl and OpenSSL.
  list(TRANSFORM HDF5_C_LIBRARIES REPLACE "/lib(hdf5|sz|z)\\.so$" "/lib\\1.a")
  list(FILTER HDF5_C_LIBRARIES EXCLUDE REGEX "/lib(curl|crypto)\\.")
  list(APPEND HDF5_C_LIBRARIES -l:libaec.a)
  set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
  # The old kind of search path also serves the libraries' own needs. The tests shed HDF5.
  add_link_options(-Wl,--disable-new-dtags,--gc-sections)
endif()

set(folders api audit bounds data exchange model process recipe report store study train validate
            verify)
list(TRANSFORM folders REPLACE "(.+)" "src/host/\\1/*.c")
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS ${folders})
set(exchange ${PROJECT_SOURCE_DIR}/src/host/exchange)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${generated}/onnx.pb-c.c ${generated}/onnx.pb-c.h
                   COMMAND ${PROTOC_C} --proto_path=${exchange} --c_out=${generated} onnx.proto
                   DEPENDS ${exchange}/onnx.proto)
# Its assertions could abort.
set_source_files_properties(${generated}/onnx.pb-c.c PROPERTIES COMPILE_DEFINITIONS NDEBUG)
add_library(libdinn STATIC ${library_sources} ${generated}/onnx.pb-c.c)
target_include_directories(libdinn SYSTEM PRIVATE ${generated})
set_target_properties(libdinn PROPERTIES OUTPUT_NAME dinn)
target_include_directories(libdinn SYSTEM PUBLIC ${HDF5_INCLUDE_DIRS} ${OPENBLAS_INCLUDE_DIRS}
                                                ${LAPACK_HEADERS})
target_link_libraries(libdinn PUBLIC dinn_engine ${HDF5_C_LIBRARIES} PkgConfig::YAML
                                     PkgConfig::JANSSON PkgConfig::PROTOBUF_C ${CSV_LIBRARY} ZLIB::ZLIB
                                     ${CMAKE_DL_LIBS})

file(GLOB program_sources CONFIGURE_DEPENDS src/host/cli/*.c)
add_library(program OBJECT ${program_sources})
target_link_libraries(program PRIVATE libdinn)
add_executable(dinn $<TARGET_OBJECTS:program>)
target_link_libraries(dinn PRIVATE libdinn)
add_subdirectory(src/mpi)
if(DINN_BUNDLE)
  install(TARGETS dinn DESTINATION bin COMPONENT bundle EXCLUDE_FROM_ALL)
else()
  set_target_properties(dinn PROPERTIES BUILD_RPATH $ORIGIN) # where the MPI module is
  include(cmake/install.cmake)
  add_executable(calls EXCLUDE_FROM_ALL bench/calls.c)
  target_link_libraries(calls PRIVATE dinn_shared)
  add_executable(peak EXCLUDE_FROM_ALL bench/peak.c)
  target_compile_options(peak PRIVATE -march=native -ffp-contract=fast)
  target_link_libraries(peak PRIVATE OpenMP::OpenMP_C m)
  add_executable(train_and_bound EXCLUDE_FROM_ALL examples/train_and_bound.c)
  target_link_libraries(train_and_bound PRIVATE dinn_shared)
endif()

if(DINN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
