#include "base/random.h"

#include <math.h>
#include <string.h>

#include "base/util.h"

uint64_t random_bits(uint64_t stream, uint64_t position) {
    return random_scramble(random_scramble(stream) + (position + 1) * RANDOM_STRIDE);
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

uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_bytes(hash, text, text ? strlen(text) : 0);
}
