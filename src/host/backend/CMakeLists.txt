# dinn_engine: the backends and what lies below them. It needs no library but OpenMP.
file(GLOB engine_sources CONFIGURE_DEPENDS ../base/*.c ../interval/*.c *.c cpu/*.c)
add_library(dinn_engine STATIC ${engine_sources} reference/reference.c)
target_link_libraries(dinn_engine PUBLIC OpenMP::OpenMP_C Threads::Threads m)

# Compiles the same sources once for each precision, under the name KERNELS.
function(add_kernels name sources)
  foreach(bits 32 64)
    add_library(${name}_${bits} OBJECT ${sources})
    target_compile_definitions(${name}_${bits} PRIVATE DINN_BITS=${bits} KERNELS=${name}_${bits})
    target_compile_options(${name}_${bits} PRIVATE ${ARGN})
    target_sources(dinn_engine PRIVATE $<TARGET_OBJECTS:${name}_${bits}>)
  endforeach()
endfunction()

file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/kernels/*.c)
add_kernels(reference_kernels reference/kernels.c)
add_kernels(normal_kernels reference/kernels.c -DNORMAL_ONLY)
add_kernels(cpu_portable "${cpu_sources}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(cpu_avx2 "${cpu_sources}" -DDINN_ISA_avx2 -mavx2 -mfma)
  add_kernels(cpu_avx512 "${cpu_sources}" -DDINN_ISA_avx512 -mfma -mprfchw -mavx512f -mavx512dq -mavx512bw
              -mavx512vl)
endif()
