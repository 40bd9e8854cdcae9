// What the machine can give this process.
#ifndef DINN_BASE_MACHINE_H
#define DINN_BASE_MACHINE_H

#include <stddef.h>

// The least of its memory, the process's limit on address space, and its control group's limit.
size_t machine_memory(void);

// The most that the program has had resident so far.
size_t machine_memory_used(void);

static inline double mebibytes(double bytes) { return bytes / (1 << 20); }

#endif
