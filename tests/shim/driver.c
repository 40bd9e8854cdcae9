// The driver's devices, contexts, modules and memory.
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

#include "shim.h"

enum { MOST_ALLOCATIONS = 4096 };

shim_counts shim_count;

static struct CUctx_st {
    size_t users, modules, allocated_bytes, allocation_count;
    struct {
        char *first;
        size_t bytes;
    } allocations[MOST_ALLOCATIONS];
} context;

static thread_local size_t pushes;

long shim_setting(const char *name, long otherwise) {
    const char *text = getenv(name);
    return text ? strtol(text, nullptr, 10) : otherwise;
}

bool shim_setting_is(const char *name, const char *text) {
    const char *value = getenv(name);
    return value && strcmp(value, text) == 0;
}

bool shim_fails(const char *function) {
    static long calls;
    INSIST(pushes > 0);
    return shim_setting_is("DINN_SHIM_FAIL", function) &&
           calls++ >= shim_setting("DINN_SHIM_FAIL_AFTER", 0);
}

static int device_count(void) { return (int)shim_setting("DINN_SHIM_DEVICES", 1); }

static size_t memory_bytes(void) { return (size_t)shim_setting("DINN_SHIM_MEMORY", 512) << 20; }

CUresult cuInit(unsigned flags) { return device_count() ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE; }

CUresult cuDriverGetVersion(int *version) {
    *version = (int)shim_setting("DINN_SHIM_VERSION", CUDA_VERSION);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    *text = "a planted failure";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = device_count();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int number) {
    INSIST(0 <= number && number < device_count());
    *device = number;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    snprintf(name, (size_t)size, "Shim card %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
    int architecture = (int)shim_setting("DINN_SHIM_ARCHITECTURE", 90);
    *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? architecture / 10
             : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
                 ? architecture % 10
                 : (int)shim_setting("DINN_SHIM_MULTIPROCESSORS", 1);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    *bytes = memory_bytes();
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *retained, CUdevice device) {
    if (device == shim_setting("DINN_SHIM_BROKEN_DEVICE", -1))
        return CUDA_ERROR_LAUNCH_FAILED;
    context.users++;
    *retained = &context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    INSIST(context.users > 0 && pushes == 0);
    if (--context.users > 0)
        return CUDA_SUCCESS;
    INSIST(context.allocation_count == 0 && context.modules == 0);
    shim_counts c = shim_count;
    if (getenv("DINN_SHIM_REPORT"))
        fprintf(stderr,
                "shim: kernels %zu, products %zu, bfloat16 %zu, graphs %zu, nodes %zu, depth %zu\n",
                c.kernels, c.products, c.bfloat16_products, c.graph_launches, c.nodes, c.depth);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext pushed) {
    INSIST(pushed == &context && context.users > 0);
    pushes++;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *popped) {
    INSIST(pushes-- > 0);
    *popped = &context;
    return CUDA_SUCCESS;
}

// From the PTX that nvcc made: a line for each kernel, with its name and the size of its argument.
extern const char shim_entries[];

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    IN_CONTEXT;
    INSIST((uintptr_t)image % 8 == 0 && *(const uint32_t *)image == 0xba55ed50);
    context.modules++;
    *module = (CUmodule)&context;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    IN_CONTEXT;
    context.modules--;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    IN_CONTEXT;
    void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    INSIST(self && (*function = dlsym(self, name)));
    char line[128];
    snprintf(line, sizeof line, "\n%s %zu\n", name, (*function)->argument_bytes);
    INSIST(strstr(shim_entries, line));
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *left, size_t *total) {
    IN_CONTEXT;
    *total = memory_bytes();
    *left = *total - context.allocated_bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    IN_CONTEXT;
    INSIST(bytes > 0 && context.allocation_count < MOST_ALLOCATIONS);
    void *first;
    if (bytes > memory_bytes() - context.allocated_bytes || posix_memalign(&first, 256, bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    context.allocations[context.allocation_count].first = memset(first, 0xff, bytes);
    context.allocations[context.allocation_count++].bytes = bytes;
    context.allocated_bytes += bytes;
    *address = (CUdeviceptr)first;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    IN_CONTEXT;
    size_t i = 0;
    while (i < context.allocation_count && (CUdeviceptr)context.allocations[i].first != address)
        i++;
    INSIST(i < context.allocation_count);
    free(context.allocations[i].first);
    context.allocated_bytes -= context.allocations[i].bytes;
    context.allocations[i] = context.allocations[--context.allocation_count];
    return CUDA_SUCCESS;
}

bool shim_owns(const void *first, size_t bytes) {
    for (size_t i = 0; i < context.allocation_count; i++) {
        uintptr_t into = (uintptr_t)first - (uintptr_t)context.allocations[i].first;
        if (into < context.allocations[i].bytes)
            return bytes <= context.allocations[i].bytes - into;
    }
    return false;
}

static void *device_bytes(CUdeviceptr address, size_t bytes, CUstream stream) {
    void *first = (void *)address; // NOLINT(performance-no-int-to-ptr)
    INSIST(shim_owns(first, bytes) && !shim_is_capturing(stream));
    return first;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    IN_CONTEXT;
    memset(device_bytes(to, bytes, stream), value, bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    IN_CONTEXT;
    memcpy(device_bytes(to, bytes, stream), from, bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    IN_CONTEXT;
    memcpy(to, device_bytes(from, bytes, stream), bytes);
    return CUDA_SUCCESS;
}
