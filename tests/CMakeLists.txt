set(DINN_TEST_DATA "${PROJECT_SOURCE_DIR}/../shared/data" CACHE PATH
    "Public data sets; the tests that need one are skipped without it")

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)

add_library(test_support STATIC support.c activations.c oracle.c fixtures.c real_network.c)
target_link_libraries(test_support PUBLIC libdinn PkgConfig::CMOCKA PkgConfig::MPFR)
target_compile_definitions(test_support PUBLIC DINN_TEST_DATA="${DINN_TEST_DATA}")

# Tests start more threads than there may be cores, so idle ones must not spin. With glibc 2.36 the
# leak checker can crash on the thread-local storage of a library that is loaded late, as OpenCL's is.
function(add_dinn_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;WITH")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set(environment OMP_WAIT_POLICY=passive DINN=$<TARGET_FILE:dinn> DINN_TEST_DATA=${DINN_TEST_DATA}
                  ASAN_OPTIONS=intercept_tls_get_addr=0 ${test_WITH})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
endfunction()

function(add_c_test name source)
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE test_support)
  target_compile_definitions(test_${name} PRIVATE ${ARGN})
  add_dinn_test(${name} COMMAND test_${name})
endfunction()

set(backend_tests arithmetic enclosure handles itf1788 methods products replay seam trajectory)

# The bundle's tests are for CUDA, and each would hold a megabyte of OpenCL's text. The vectors of
# itf1788 do not travel, and there is no room for handles.
if(DINN_BUNDLE)
  list(REMOVE_ITEM backend_tests itf1788 handles)
  foreach(name ${backend_tests})
    add_c_test(${name} test_${name}.c)
    target_sources(test_${name} PRIVATE ../src/opencl/absent.c)
    install(TARGETS test_${name} DESTINATION tests COMPONENT bundle EXCLUDE_FROM_ALL)
  endforeach()
  return()
endif()

foreach(name cancel controller decimal margins process real_forms rows solvers team validation ${backend_tests})
  add_c_test(${name} test_${name}.c)
endforeach()
add_c_test(constants_32 test_constants.c DINN_BITS=32)
add_c_test(constants_64 test_constants.c DINN_BITS=64)

# This one needs the formulas alone.
add_executable(test_directions test_directions.c ../src/host/interval/draw.c ../src/host/interval/format.c
                               ../src/host/base/random.c)
target_link_libraries(test_directions PRIVATE PkgConfig::CMOCKA m)
add_dinn_test(directions COMMAND test_directions)

# The tests that every backend must pass, again on CUDA: on a real card, and on the shim.
if(DINN_CUDA_IMAGES)
  add_subdirectory(shim)
  set(shim LD_LIBRARY_PATH=$<TARGET_FILE_DIR:shim>)
  add_executable(test_flips test_flips.c)
  target_link_libraries(test_flips PRIVATE test_support)
  add_dinn_test(shim_flips COMMAND test_flips WITH ${shim})
  set(cuda_settings DINN_SHIM=$<TARGET_FILE_DIR:shim> DINN_NVCC=${DINN_NVCC}
                    DINN_CUDA_LIBRARIES=${DINN_CUDA_LIBRARIES})
endif()
foreach(name ${backend_tests})
  add_dinn_test(gpu_${name} COMMAND test_${name} WITH DINN_TEST_BACKEND=cuda)
  if(shim)
    add_dinn_test(shim_${name} COMMAND test_${name}
                  WITH DINN_TEST_BACKEND=cuda DINN_TEST_REQUIRED=1 ${shim})
  endif()
endforeach()

# The program as a build without CUDA has it.
add_executable(dinn_without_cuda $<TARGET_OBJECTS:program> ../src/cuda/absent.c
                                 ../src/opencl/absent.c)
target_link_libraries(dinn_without_cuda PRIVATE libdinn)

# The program as users run it. The system's Python comes first, as it sees the system's h5py.
find_program(DINN_PYTHON python3 HINTS /usr/bin REQUIRED)
function(add_cli_test name)
  add_dinn_test(cli_${name} COMMAND ${DINN_PYTHON} -B -m pytest -q -p no:cacheprovider
                ${PROJECT_SOURCE_DIR}/tests/cli/test_${name}.py
                WITH CUDA_VISIBLE_DEVICES= DINN_WITHOUT_CUDA=$<TARGET_FILE:dinn_without_cuda>
                     ${cuda_settings} ${ARGN})
  set_tests_properties(cli_${name} PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
endfunction()

# These see no card: that folder lists no OpenCL driver.
foreach(name training checkpoints prediction stages methods tables uncertainty fuzz recipes files commands validate cuda gpu_check bundle packages
             long_tables streaming resources ranks rivals cv search report convert export verify
             layers classes windows air_quality paper)
  add_cli_test(${name} OCL_ICD_VENDORS=${CMAKE_CURRENT_SOURCE_DIR}/cli)
endforeach()
# The longest start first, also in a new build folder.
set_tests_properties(cli_cuda PROPERTIES COST 40)
set_tests_properties(cli_stages cli_validate PROPERTIES COST 30)
set_tests_properties(cli_streaming cli_ranks PROPERTIES COST 20)
set_tests_properties(cli_paper PROPERTIES RUN_SERIAL ON TIMEOUT 3600)

# Python cannot load a library that has the sanitizers.
if(TARGET dinn_shared AND NOT DINN_SANITIZE)
  add_cli_test(install DINN_BUILD=${PROJECT_BINARY_DIR} OCL_ICD_VENDORS=${CMAKE_CURRENT_SOURCE_DIR}/cli)
  add_subdirectory(python)
endif()
if(DINN_HAS_OPENCL)
  add_subdirectory(opencl)
endif()
