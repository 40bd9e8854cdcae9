// Embeds what nvcc made of kernels.cu: native code for each architecture, and its PTX.
#include "base/embed.h"

EMBED(cuda_image_32, DINN_CUDA_IMAGES "/kernels_32.fatbin");
EMBED(cuda_image_64, DINN_CUDA_IMAGES "/kernels_64.fatbin");
