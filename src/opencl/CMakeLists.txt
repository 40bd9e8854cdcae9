# Adds the OpenCL backend to dinn_engine. Nothing of OpenCL's is linked: the kernels' text is
# embedded, and the loader and CLBlast are loaded at run time.
if(DINN_OPENCL)
  find_path(DINN_OPENCL_INCLUDE CL/cl.h)
  find_path(DINN_CLBLAST_INCLUDE clblast_c.h)
endif()
if(NOT (DINN_OPENCL AND DINN_OPENCL_INCLUDE AND DINN_CLBLAST_INCLUDE))
  if(DINN_OPENCL AND NOT DINN_OPENCL STREQUAL "AUTO")
    message(FATAL_ERROR "DINN_OPENCL is ON, but the headers of OpenCL or CLBlast are missing")
  endif()
  target_sources(dinn_engine PRIVATE absent.c)
  return()
endif()
set(DINN_HAS_OPENCL ON PARENT_SCOPE)

# For cards, and for processors, whose vectors have 512 bits.
foreach(form 32_1 64_1 32_16 64_8)
  string(REGEX REPLACE "(.+)_(.+)" "-DDINN_BITS=\\1;-DLANES=\\2" definitions ${form})
  set(text ${CMAKE_CURRENT_BINARY_DIR}/kernels_${form}.cl)
  add_custom_command(
    OUTPUT ${text}
    COMMAND ${CMAKE_C_COMPILER} -E -P -undef -nostdinc -w -x c -std=c11 ${definitions}
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/src/host -MD -MF ${text}.d -MT ${text}
            ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cl -o ${text}
    DEPENDS kernels.cl
    DEPFILE ${text}.d
    COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND texts ${text})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/absent.c$")
add_library(opencl_host OBJECT ${sources} ${texts})
set_source_files_properties(source.c PROPERTIES OBJECT_DEPENDS "${texts}"
                                                COMPILE_OPTIONS --embed-dir=${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(opencl_host SYSTEM PRIVATE ${DINN_OPENCL_INCLUDE} ${DINN_CLBLAST_INCLUDE})
target_sources(dinn_engine PRIVATE $<TARGET_OBJECTS:opencl_host>)
