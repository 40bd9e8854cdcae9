# The package's sources and this build, linked together as a wheel has them.
set(package ${CMAKE_CURRENT_BINARY_DIR}/dinn)
file(REMOVE_RECURSE ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/dinn/*.py)
foreach(module ${modules})
  get_filename_component(name ${module} NAME)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${staged}/${CMAKE_INSTALL_LIBDIR} ${package}/lib SYMBOLIC)
file(CREATE_LINK ${staged}/${CMAKE_INSTALL_BINDIR} ${package}/bin SYMBOLIC)

# `scripts/setup python` makes this interpreter.
add_dinn_test(python COMMAND ${PROJECT_SOURCE_DIR}/build/python/bin/python -B -m pytest -q -p no:cacheprovider
                             ${CMAKE_CURRENT_SOURCE_DIR}
              WITH PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR} CUDA_VISIBLE_DEVICES=
                   OCL_ICD_VENDORS=${CMAKE_CURRENT_SOURCE_DIR})
