# Sets CSV_LIBRARY. conda-forge has no libcsv, so where it is missing its one source file is built.
find_library(CSV_LIBRARY csv)
if(NOT CSV_LIBRARY)
  set(DINN_CSV_SOURCE "http://deb.debian.org/debian/pool/main/libc/libcsv/libcsv_3.0.3+dfsg.orig.tar.gz"
      CACHE STRING "The address or path of libcsv's source archive")
  message(NOTICE "libcsv is not installed, and will be built from ${DINN_CSV_SOURCE}")
  include(FetchContent)
  FetchContent_Declare(csv URL ${DINN_CSV_SOURCE}
                       URL_HASH SHA256=06fddfaca720a4be7603bad63eb1833bca5b6c5a69b42b1c518a02cda2a73aef)
  FetchContent_MakeAvailable(csv)
  add_library(own_csv STATIC ${csv_SOURCE_DIR}/libcsv.c)
  target_compile_options(own_csv PRIVATE -w)
  target_include_directories(own_csv SYSTEM PUBLIC ${csv_SOURCE_DIR})
  set(CSV_LIBRARY own_csv)
endif()
