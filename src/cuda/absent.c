#include "gpu/absent.h"

ABSENT_BACKEND(cuda, "cublas", "not built with CUDA: build again with nvcc on the PATH");
