#include "gpu/absent.h"

ABSENT_BACKEND(opencl, "clblast",
               "not built with OpenCL: build again with the headers of OpenCL and CLBlast");
