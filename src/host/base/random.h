// Counter-based random numbers: a value depends on its stream and position alone.
#ifndef DINN_BASE_RANDOM_H
#define DINN_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

// What a seed's numbers are for. `random_bits(seed, purpose)` is that purpose's stream.
enum {
    RANDOM_SPLIT,
    RANDOM_WEIGHTS,
    RANDOM_BATCHES,
    RANDOM_BENCH,
    RANDOM_CALIBRATION,
    RANDOM_FOLDS,
    RANDOM_BAND,
    RANDOM_DROPOUT,
    RANDOM_CV,
    RANDOM_SEARCH
};

// SplitMix64's increment, and its finaliser, which is a bijection on 64 bits.
#define RANDOM_STRIDE 0x9e3779b97f4a7c15U
static inline uint64_t random_scramble(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

// The result also serves as a new stream, or as a running hash of the positions given.
uint64_t random_bits(uint64_t stream, uint64_t position);
// Continues such a hash with any bytes.
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count);
// NULL counts as an empty text.
uint64_t hash_text(uint64_t hash, const char *text);
// In (0, 1).
double random_uniform(uint64_t stream, uint64_t position);
double random_normal(uint64_t stream, uint64_t position);
// Fills `order` with a permutation of 0 .. count - 1.
void random_permutation(size_t *order, size_t count, uint64_t stream);

#endif
