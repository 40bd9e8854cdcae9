#include "opencl/source.h"

#include <stdio.h>
#include <string.h>

static const char text_32_1[] = {
#embed "kernels_32_1.cl" suffix(, 0)
};
static const char text_64_1[] = {
#embed "kernels_64_1.cl" suffix(, 0)
};
static const char text_32_16[] = {
#embed "kernels_32_16.cl" suffix(, 0)
};
static const char text_64_8[] = {
#embed "kernels_64_8.cl" suffix(, 0)
};

// For a driver that takes options from somewhere that program.c does not know.
static const char prologue[] = "#if defined(__FAST_RELAXED_MATH__) || __FINITE_MATH_ONLY__\n"
                               "#error the compiler was told to relax its arithmetic\n"
                               "#endif\n";

static const char begins[] = "KERNEL_BEGINS ", ends[] = "KERNEL_ENDS";

char *kernel_source(const gpu *g, dinn_precision precision, const char *name) {
    static const char *const texts[][2] = {{text_32_1, text_64_1}, {text_32_16, text_64_8}};
    const char *rest = texts[g->vector_bytes != 0][precision];
    char *source = nullptr;
    size_t size, length = strlen(name);
    FILE *out = open_memstream(&source, &size);
    if (!out)
        return nullptr;
    fputs(prologue, out);
    for (const char *mark; (mark = strstr(rest, begins));) {
        const char *kernel = mark + strlen(begins), *end = strstr(kernel, ends);
        fwrite(rest, 1, (size_t)(mark - rest), out);
        if (strncmp(kernel, name, length) == 0 && kernel[length] == ' ') {
            fwrite(kernel + length, 1, (size_t)(end - kernel) - length, out);
            break;
        }
        rest = end + strlen(ends);
    }
    fclose(out);
    return source;
}
