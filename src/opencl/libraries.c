#include "opencl/libraries.h"

// By the search that CLBlast's calls get, so that a tool which preloads its own OpenCL has both.
dinn_status load_loader(loader_library *to) {
    void *library = RTLD_DEFAULT;
    return LOOK_UP_ALL(dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL), LOADER_FUNCTIONS);
}

dinn_status load_clblast(clblast_library *to) {
    void *library = dlopen("libclblast.so.1", RTLD_NOW);
    return LOOK_UP_ALL(library, CLBLAST_FUNCTIONS);
}
