// Embeds what nvcc made of kernels.cu: native code for each architecture, and its PTX.

alignas(16) const unsigned char cuda_image_32[] = {
#embed "kernels_32.fatbin"
};

alignas(16) const unsigned char cuda_image_64[] = {
#embed "kernels_64.fatbin"
};
