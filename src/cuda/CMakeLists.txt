# Adds the CUDA backend to dinn_engine. Nothing of CUDA's is linked: the kernels are embedded, and
# the driver and cuBLAS are loaded at run time.
if(DINN_CUDA)
  find_program(DINN_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
               ${PROJECT_SOURCE_DIR}/build/cuda/nvidia/cu13 PATH_SUFFIXES bin)
endif()
if(DINN_CUDA AND DINN_NVCC)
  get_filename_component(toolkit "${DINN_NVCC}" REALPATH)
  get_filename_component(toolkit "${toolkit}/../.." ABSOLUTE)
  set(targets "${toolkit}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux" "${toolkit}/targets/sbsa-linux")
  find_path(DINN_CUDA_INCLUDE cublas_v2.h HINTS ${toolkit} ${targets} PATH_SUFFIXES include)
  execute_process(COMMAND ${DINN_NVCC} --version OUTPUT_VARIABLE version)
  string(REGEX REPLACE ".*release ([0-9.]+).*" "\\1" version "${version}")
  if(DINN_CUDA_INCLUDE AND version VERSION_GREATER_EQUAL 13.0)
    set(usable ON)
  elseif(DINN_CUDA STREQUAL "AUTO")
    message(WARNING "Building without CUDA: ${DINN_NVCC} is older than 13.0, or cuBLAS is missing")
  endif()
endif()
if(NOT usable)
  if(DINN_CUDA AND NOT DINN_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "DINN_CUDA is ON, but there is no nvcc of 13.0 or later with cuBLAS")
  endif()
  target_sources(dinn_engine PRIVATE absent.c)
  return()
endif()
set(DINN_CUDA_BUILT "" CACHE PATH "The src/cuda of another build of these sources, whose kernels to use")
set(image_folder ${CMAKE_CURRENT_BINARY_DIR})
if(DINN_CUDA_BUILT)
  set(image_folder ${DINN_CUDA_BUILT})
endif()
set(DINN_CUDA_IMAGES ${image_folder} PARENT_SCOPE)

# Native code runs on its own and later minor versions, so the first of each major one is enough.
execute_process(COMMAND ${DINN_NVCC} --list-gpu-code OUTPUT_VARIABLE codes)
string(REGEX MATCHALL "sm_(75|[89]0|1[0-9]0)" codes "${codes}")
list(JOIN codes "," codes)

foreach(bits 32 64)
  set(ptx ${image_folder}/kernels_${bits}.ptx)
  set(image ${image_folder}/kernels_${bits}.fatbin)
  list(APPEND images ${image})
  if(DINN_CUDA_BUILT)
    continue()
  endif()
  add_custom_command(
    OUTPUT ${image}
    BYPRODUCTS ${ptx}
    COMMAND ${DINN_NVCC} --ptx -arch=compute_75 --fmad=false -DDINN_BITS=${bits}
            "$<$<BOOL:${DINN_WERROR}>:--Werror=all-warnings>" -I${PROJECT_SOURCE_DIR}/include
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/src/host -MD -MF ${image}.d -MT ${image}
            ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${ptx}
    COMMAND ${CMAKE_COMMAND} -DPTX=${ptx} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_ptx.cmake
    COMMAND ${DINN_NVCC} --fatbin --fmad=false -Xfatbin=-compress-all --compress-mode=size -arch=compute_75
            -code=${codes},compute_75 ${ptx} -o ${image}
    DEPENDS kernels.cu check_ptx.cmake
    DEPFILE ${image}.d
    COMMAND_EXPAND_LISTS VERBATIM)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/absent.c$")
add_library(cuda_host OBJECT ${sources} ${images})
set_source_files_properties(image.c PROPERTIES OBJECT_DEPENDS "${images}"
                                               COMPILE_OPTIONS --embed-dir=${image_folder})
target_include_directories(cuda_host SYSTEM PRIVATE ${DINN_CUDA_INCLUDE})
find_path(DINN_CUDA_LIBRARIES NAMES libcublas.so libcublas.so.13
          HINTS ${toolkit} ${targets} PATH_SUFFIXES lib64 lib)
target_compile_definitions(cuda_host PRIVATE DINN_CUDA_LIBRARIES="${DINN_CUDA_LIBRARIES}")
target_sources(dinn_engine PRIVATE $<TARGET_OBJECTS:cuda_host>)
