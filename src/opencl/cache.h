// Compiled programs, kept in the user's cache folder. It only saves time, so its failures are
// silent.
#ifndef DINN_OPENCL_CACHE_H
#define DINN_OPENCL_CACHE_H

#include <stddef.h>
#include <stdint.h>

// What was stored under the key, which the caller frees; NULL if that is missing or damaged.
unsigned char *cache_fetch(size_t *size, uint64_t key);
void cache_store(uint64_t key, const unsigned char *bytes, size_t size);

#endif
