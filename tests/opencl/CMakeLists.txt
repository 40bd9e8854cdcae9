# The backend's tests on PoCL, and its kernels on Oclgrind. layer.c describes the poses.
include_directories(.. SYSTEM ${DINN_OPENCL_INCLUDE} ${DINN_CLBLAST_INCLUDE})
add_library(layer SHARED layer.c)
foreach(name clblast kernels rounding)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE test_support)
endforeach()

# Compiling takes much of the time, so the tests of one pose share their caches and take turns.
set(caches ${PROJECT_BINARY_DIR}/opencl-caches)
set(layer OPENCL_LAYERS=$<TARGET_FILE:layer>)
set(pocl OCL_ICD_VENDORS=pocl.icd POCL_WORK_GROUP_SPECIALIZATION=0 DINN_TEST_BACKEND=opencl
         DINN_TEST_REQUIRED=1)
set(plain ${pocl} XDG_CACHE_HOME=${caches}/plain)
# A card that flushes subnormals, and whose quotients and roots are off by 190 roundoffs.
set(error "190 * (scalar)(sizeof(scalar) == 4 ? 0x1p-24F : 0x1p-53F)")
set(flushed ${pocl} XDG_CACHE_HOME=${caches}/flushed POCL_EXTRA_BUILD_FLAGS=-cl-denorms-are-zero
            ${layer} DINN_LAYER_TYPE=card
            "DINN_LAYER_PATCH=return 1 / x|return (1 + ${error}) / x|return sqrt(x)|return (1 - ${error}) * sqrt(x)")
foreach(pose plain flushed)
  foreach(name rounding ${backend_tests})
    add_dinn_test(opencl_${pose}_${name} COMMAND test_${name} WITH ${${pose}})
    set_tests_properties(opencl_${pose}_${name} PROPERTIES RESOURCE_LOCK ${pose} COST 100)
  endforeach()
endforeach()
add_dinn_test(opencl_clblast COMMAND test_clblast WITH ${plain} ${layer})
add_cli_test(opencl ${plain} DINN_LAYER=$<TARGET_FILE:layer>)
set_tests_properties(opencl_clblast cli_opencl PROPERTIES RESOURCE_LOCK plain COST 50)

# Its detector of races keeps a hundred bytes for each byte of the device, so that is small.
foreach(case card_32 card_64 processor_32)
  string(REGEX MATCH "(.+)_(.+)" case ${case})
  add_dinn_test(opencl_oclgrind_${case} COMMAND test_kernels ${CMAKE_MATCH_2}
                WITH OCL_ICD_VENDORS=/usr/lib/oclgrind/liboclgrind-rt-icd.so OCLGRIND_CHECK_API=1
                     OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_GLOBAL_MEM_SIZE=2097152
                     OCLGRIND_NUM_THREADS=1 XDG_CACHE_HOME=${caches}/oclgrind ${layer}
                     DINN_LAYER_TYPE=${CMAKE_MATCH_1})
  set_tests_properties(opencl_oclgrind_${case} PROPERTIES COST 30 FAIL_REGULAR_EXPRESSION
                       "\tKernel: |\tEntity: |runtime error detected|OCLGRIND FATAL")
endforeach()
