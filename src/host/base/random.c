#include "base/random.h"

#include <math.h>
#include <string.h>

#include "base/util.h"

// The SplitMix64 finaliser, a bijection on 64 bits.
static uint64_t scramble(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

uint64_t random_bits(uint64_t stream, uint64_t position) {
    return scramble(scramble(stream) + (position + 1) * 0x9e3779b97f4a7c15U);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count) {
    for (size_t done = 0; done < count; done += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done, size_min(count - done, sizeof word));
        hash = random_bits(hash, word);
    }
    return random_bits(hash, count);
}

double random_uniform(uint64_t stream, uint64_t position) {
    return ((double)(random_bits(stream, position) >> 12) + 0.5) * 0x1p-52;
}

double random_normal(uint64_t stream, uint64_t position) {
    double radius = sqrt(-2 * log(random_uniform(stream, 2 * position)));
    return radius * cos(2 * M_PI * random_uniform(stream, 2 * position + 1));
}

void random_permutation(size_t *order, size_t count, uint64_t stream) {
    for (size_t i = 0; i < count; i++) {
        size_t other = random_bits(stream, i) % (i + 1);
        order[i] = other == i ? i : order[other];
        order[other] = i;
    }
}
