#include "opencl/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "opencl/cache.h"
#include "opencl/source.h"

static const char options[] = "-cl-std=CL1.2 -w";

// From these, drivers add options of their own.
static const char *const variables[] = {"AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND",
                                        "POCL_EXTRA_BUILD_FLAGS"};

// Such an option may spoil one kernel and leave those of the self-test right.
static bool options_are_safe(opencl_device *d) {
    static const char *const loose[] = {"-math", "mad-enable", "signed-zeros", "fp-contract"};
    for (size_t i = 0; i < COUNT_OF(variables) * COUNT_OF(loose); i++) {
        const char *name = variables[i / COUNT_OF(loose)], *value = getenv(name);
        if (value && strstr(value, loose[i % COUNT_OF(loose)]))
            return gpu_fail(&d->gpu, name, "it relaxes the compiler's arithmetic; unset it");
    }
    return true;
}

// All that a compiled program depends on.
static uint64_t key_of(const opencl_device *d, const char *source) {
    static const cl_device_info properties[] = {CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DEVICE_VERSION,
                                                CL_DRIVER_VERSION};
    uint64_t key = hash_text(hash_text(0, source), options);
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        key = hash_text(key, device_words(d, properties[i]).text);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        key = hash_text(key, getenv(variables[i]));
    return key;
}

static cl_program from_cache(opencl_device *d, uint64_t key) {
    size_t size;
    unsigned char *binary = cache_fetch(&size, key);
    cl_program program = nullptr;
    if (binary)
        program = d->cl.clCreateProgramWithBinary(
            d->context, 1, &d->id, &size, (const unsigned char **)&binary, nullptr, nullptr);
    free(binary);
    if (program &&
        d->cl.clBuildProgram(program, 1, &d->id, options, nullptr, nullptr) != CL_SUCCESS) {
        d->cl.clReleaseProgram(program);
        return nullptr;
    }
    return program;
}

static void to_cache(opencl_device *d, uint64_t key, cl_program program) {
    size_t size = 0;
    d->cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
    unsigned char *binary = size ? malloc(size) : nullptr;
    if (binary && d->cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary,
                                         nullptr) == CL_SUCCESS)
        cache_store(key, binary, size);
    free(binary);
}

// Keeps the line of the compiler's log that has its first error.
static void explain_failure(opencl_device *d, cl_program program, const char *name) {
    size_t size = 0;
    d->cl.clGetProgramBuildInfo(program, d->id, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
    char *log = calloc(size + 1, 1), *line = nullptr, what[128];
    if (log) {
        d->cl.clGetProgramBuildInfo(program, d->id, CL_PROGRAM_BUILD_LOG, size, log, nullptr);
        line = strstr(log, "error") ? strstr(log, "error") : log;
        line[strcspn(line, "\n")] = '\0';
    }
    snprintf(what, sizeof what, "compiling %s", name);
    gpu_fail(&d->gpu, what, line && *line ? line : "the compiler gave no reason");
    free(log);
}

static cl_program from_source(opencl_device *d, uint64_t key, const char *source,
                              const char *name) {
    cl_int result;
    cl_program program = d->cl.clCreateProgramWithSource(d->context, 1, &source, nullptr, &result);
    if (!opencl_check(d, "clCreateProgramWithSource", result))
        return nullptr;
    if (d->cl.clBuildProgram(program, 1, &d->id, options, nullptr, nullptr) == CL_SUCCESS)
        to_cache(d, key, program);
    else
        explain_failure(d, program, name);
    return program;
}

cl_kernel opencl_kernel(opencl_device *d, dinn_precision precision, kernel_id id) {
    cl_kernel *kernel = &d->kernels[precision][id];
    if (*kernel || *d->gpu.failure || !options_are_safe(d))
        return *kernel;
    char *source = kernel_source(&d->gpu, precision, kernel_names[id]), name[64];
    if (!source) {
        gpu_fail(&d->gpu, "making a kernel", "the host is out of memory");
        return nullptr;
    }
    snprintf(name, sizeof name, "run_%s", kernel_names[id]);
    uint64_t key = key_of(d, source);
    cl_program program = from_cache(d, key);
    if (!program)
        program = from_source(d, key, source, name);
    free(source);
    if (!*d->gpu.failure) {
        cl_int result;
        *kernel = d->cl.clCreateKernel(program, name, &result);
        opencl_check(d, "clCreateKernel", result);
    }
    if (program) // the kernel keeps it
        d->cl.clReleaseProgram(program);
    return *kernel;
}
