# The shared library, the program on top of it, and all that is installed or packaged with them.
# An installed tree can be moved. In a wheel, its prefix is the folder of the Python package.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(packaging ${PROJECT_SOURCE_DIR}/packaging)
set(staged ${PROJECT_BINARY_DIR}/to-install)

add_library(dinn_shared SHARED $<TARGET_OBJECTS:libdinn>)
target_link_libraries(dinn_shared PRIVATE libdinn)
target_link_options(dinn_shared PRIVATE -Wl,--version-script=${packaging}/exports.map)
target_include_directories(dinn_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# OpenMP's idle threads and the exit handlers would outlive its code, so it is never unloaded.
target_link_options(dinn_shared PRIVATE -Wl,-z,nodelete)
set_target_properties(dinn_shared PROPERTIES OUTPUT_NAME dinn EXPORT_NAME dinn LINK_DEPENDS ${packaging}/exports.map
                                             LIBRARY_OUTPUT_DIRECTORY ${staged}/${CMAKE_INSTALL_LIBDIR})
if(NOT SKBUILD) # a wheel would hold a copy for each link
  set_target_properties(dinn_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

add_executable(installed_program $<TARGET_OBJECTS:program>)
target_link_libraries(installed_program PRIVATE dinn_shared PkgConfig::JANSSON m ${CMAKE_DL_LIBS})
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(installed_program PROPERTIES OUTPUT_NAME dinn INSTALL_RPATH $ORIGIN/${bin_to_lib}
                                                   RUNTIME_OUTPUT_DIRECTORY ${staged}/${CMAKE_INSTALL_BINDIR})

set(modules)
if(TARGET dinn-mpi)
  set(modules dinn-mpi)
endif()
# CMake would otherwise end their search paths in an empty entry, which is the working directory.
set_target_properties(dinn_shared installed_program ${modules} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                                                          INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS dinn_shared EXPORT dinn)
install(TARGETS installed_program ${modules} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES include/dinn.h TYPE INCLUDE)
if(SKBUILD)
  return()
endif()

install(EXPORT dinn FILE dinn-config.cmake NAMESPACE dinn:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/dinn)
write_basic_package_version_file(${staged}/dinn-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${staged}/dinn-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/dinn)
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${packaging}/dinn.pc.in ${staged}/dinn.pc @ONLY)
install(FILES ${staged}/dinn.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_custom_command(OUTPUT ${staged}/dinn.1 COMMAND dinn --man > ${staged}/dinn.1 DEPENDS dinn)
add_custom_target(manual_page ALL DEPENDS ${staged}/dinn.1)
install(FILES ${staged}/dinn.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${packaging}/completion.bash RENAME dinn DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
install(DIRECTORY datasets TYPE DOC USE_SOURCE_PERMISSIONS FILES_MATCHING PATTERN *.yaml PATTERN pump.csv
                                                                          PATTERN get-air-quality)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The dinn authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
# These are loaded when they are needed.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenblas0)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libclblast1, ocl-icd-libopencl1")
include(CPack)
