# Adds to dinn_engine what the CUDA and OpenCL backends share on the host.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/terms.c$")
target_sources(dinn_engine PRIVATE ${sources})
target_link_libraries(dinn_engine PUBLIC ${CMAKE_DL_LIBS})
add_kernels(gpu_terms terms.c)
