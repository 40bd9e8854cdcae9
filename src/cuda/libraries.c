#include "cuda/libraries.h"

#define BLAS_FILE "libcublas.so." EXPANDED(CUBLAS_VER_MAJOR)

dinn_status load_driver(driver_library *to) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    return LOOK_UP_ALL(library, DRIVER_FUNCTIONS);
}

// The toolkit's folder is often not on the loader's path.
dinn_status load_blas(blas_library *to) {
    static const char *const files[] = {BLAS_FILE, DINN_CUDA_LIBRARIES "/" BLAS_FILE,
                                        "/usr/local/cuda/lib64/" BLAS_FILE};
    void *library = nullptr;
    for (size_t i = 0; i < COUNT_OF(files) && !library; i++)
        library = dlopen(files[i], RTLD_NOW);
    return LOOK_UP_ALL(library, BLAS_FUNCTIONS);
}
