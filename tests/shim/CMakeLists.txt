# One library that answers to the names of both the driver and cuBLAS. shim.h describes it.
include_directories(SYSTEM ${DINN_CUDA_INCLUDE})
add_custom_command(
  OUTPUT entries.c
  COMMAND ${CMAKE_COMMAND} -DIMAGES=${DINN_CUDA_IMAGES} -DOUT=entries.c
          -P ${CMAKE_CURRENT_SOURCE_DIR}/entries.cmake
  DEPENDS entries.cmake ${DINN_CUDA_IMAGES}/kernels_32.fatbin ${DINN_CUDA_IMAGES}/kernels_64.fatbin)

add_library(shim SHARED blas.c driver.c grid.c intrinsics.c stream.c entries.c)
foreach(bits 32 64)
  add_library(shim_kernels_${bits} OBJECT kernels.c)
  target_compile_definitions(shim_kernels_${bits} PRIVATE DINN_BITS=${bits})
  target_link_libraries(shim PRIVATE shim_kernels_${bits})
endforeach()
target_link_libraries(shim PRIVATE dinn_engine)
target_link_options(shim PRIVATE -Wl,-Bsymbolic,--exclude-libs=ALL)
set_target_properties(shim PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
file(CREATE_LINK libcuda.so.1 ${CMAKE_CURRENT_BINARY_DIR}/libcublas.so.13 SYMBOLIC)
