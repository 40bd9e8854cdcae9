// The primitives of formulas/interval.h on vectors. Only the first part knows an instruction set.
#ifndef DINN_CPU_VECTOR_H
#define DINN_CPU_VECTOR_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "formulas/precision.h"

#define FORMULA static inline __attribute__((always_inline))

#if DINN_BITS == 32
#define BY_PRECISION(for_32, for_64) for_32
#else
#define BY_PRECISION(for_32, for_64) for_64
#endif

#if defined(DINN_ISA_avx512)
#define VECTOR_BYTES 64
#define X86(name) BY_PRECISION(_mm512_##name##_ps, _mm512_##name##_pd)
#elif defined(DINN_ISA_avx2)
#define VECTOR_BYTES 32
#define X86(name) BY_PRECISION(_mm256_##name##_ps, _mm256_##name##_pd)
#elif defined(__x86_64__)
#define VECTOR_BYTES 16
#define X86(name) BY_PRECISION(_mm_##name##_ps, _mm_##name##_pd)
#else
#define VECTOR_BYTES 16
#define NEON(name) BY_PRECISION(v##name##q_f32, v##name##q_f64)
#endif

#define LANES (VECTOR_BYTES * 8 / DINN_BITS)

typedef BY_PRECISION(int32_t, int64_t) lane_bits;
typedef scalar real __attribute__((vector_size(VECTOR_BYTES)));
typedef lane_bits bits __attribute__((vector_size(VECTOR_BYTES)));

#ifdef X86
#include <immintrin.h>
FORMULA real lit(scalar c) { return X86(set1)(c); }
FORMULA real lesser(real a, real b) { return X86(min)(a, b); }
FORMULA real greater(real a, real b) { return X86(max)(a, b); }
FORMULA real square_root(real x) { return X86(sqrt)(x); }
#endif

#ifdef DINN_ISA_avx512
#define COMPARE BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)
typedef BY_PRECISION(__mmask16, __mmask8) mask;
FORMULA mask below(real a, real b) { return COMPARE(a, b, _CMP_LT_OQ); }
FORMULA mask at_most(real a, real b) { return COMPARE(a, b, _CMP_LE_OQ); }
FORMULA real choose(mask m, real a, real b) { return X86(mask_blend)(m, b, a); }

FORMULA real load_first(const scalar *from, size_t count) {
    return X86(maskz_loadu)((mask)((1U << count) - 1), from);
}

FORMULA void store_first(scalar *to, size_t count, real x) {
    X86(mask_storeu)(to, (mask)((1U << count) - 1), x);
}
#else
typedef bits mask;
FORMULA mask below(real a, real b) { return (mask)(a < b); }
FORMULA mask at_most(real a, real b) { return (mask)(a <= b); }
#ifdef DINN_ISA_avx2
FORMULA real choose(mask m, real a, real b) { return X86(blendv)(b, a, (real)m); }
#else
FORMULA real choose(mask m, real a, real b) { return (real)((m & (bits)a) | (~m & (bits)b)); }
#endif

FORMULA real load_first(const scalar *from, size_t count) {
#ifdef DINN_ISA_avx2
    bits lane = BY_PRECISION(((bits){0, 1, 2, 3, 4, 5, 6, 7}), ((bits){0, 1, 2, 3}));
    return X86(maskload)(from, (__m256i)(lane < (lane_bits)count));
#else
    real x = {0};
    for (size_t i = 0; i < count; i++)
        x[i] = from[i];
    return x;
#endif
}

FORMULA void store_first(scalar *to, size_t count, real x) {
    UNROLLED for (size_t i = 0; i < LANES; i++) {
        if (i < count)
            to[i] = x[i];
    }
}
#endif

#ifdef NEON
#include <arm_neon.h>
FORMULA real lit(scalar c) { return BY_PRECISION(vdupq_n_f32, vdupq_n_f64)(c); }
FORMULA real lesser(real a, real b) { return choose(below(a, b), a, b); }
FORMULA real greater(real a, real b) { return choose(below(b, a), a, b); }
FORMULA real square_root(real x) { return NEON(sqrt)(x); }
FORMULA real fused(real a, real b, real c) { return NEON(fma)(c, a, b); }
#elif VECTOR_BYTES > 16
FORMULA real fused(real a, real b, real c) { return X86(fmadd)(a, b, c); }
#else
// SSE2 rounds twice, to the same side, which is still a bound.
FORMULA real fused(real a, real b, real c) { return a * b + c; }
#endif

// ---- The rest is the same everywhere. ----

typedef BY_PRECISION(uint32_t, uint64_t) unsigned_lane;
typedef unsigned_lane unsigned_bits __attribute__((vector_size(VECTOR_BYTES)));

// Near this number the last place is 1, so a small whole number added to it shows in the low bits.
#define WHOLE_SHIFT ((scalar)3 * (scalar)((lane_bits)1 << (FRACTION_BITS - 1)))

FORMULA real absolute(real x) { return (real)((bits)x & ~(bits)lit(-(scalar)0)); }
FORMULA real previous(real x) { return (real)((unsigned_bits)x - 1); }

FORMULA real whole_below(real x) {
    real whole = (x + lit(WHOLE_SHIFT)) - lit(WHOLE_SHIFT);
    return choose(below(x, whole), whole - lit(1), whole);
}

FORMULA real power_of_two(real n) {
    return (real)(((unsigned_bits)(n + lit(WHOLE_SHIFT)) + EXPONENT_BIAS) << FRACTION_BITS);
}

FORMULA real binade(real x) {
    unsigned_bits biased = (unsigned_bits)x >> FRACTION_BITS;
    return (real)(biased | (unsigned_bits)lit(WHOLE_SHIFT)) - lit(WHOLE_SHIFT + EXPONENT_BIAS);
}

// A list of a lane's index for each lane of a result.
#define EACH_2(index, i) index(i), index((i) + 1)
#define EACH_4(index, i) EACH_2(index, i), EACH_2(index, (i) + 2)
#define EACH_8(index, i) EACH_4(index, i), EACH_4(index, (i) + 4)
#define EACH_16(index, i) EACH_8(index, i), EACH_8(index, (i) + 8)
#if LANES == 2
#define EACH_LANE EACH_2
#elif LANES == 4
#define EACH_LANE EACH_4
#elif LANES == 8
#define EACH_LANE EACH_8
#else
#define EACH_LANE EACH_16
#endif
#ifdef __clang__
#define SHUFFLE(a, b, index, first) __builtin_shufflevector(a, b, EACH_LANE(index, first))
#else
#define SHUFFLE(a, b, index, first) __builtin_shuffle(a, b, (bits){EACH_LANE(index, first)})
#endif

// Interleaves two vectors, starting at lane i of each.
#define ZIPPED(lane) ((lane) / 2 + (lane) % 2 * LANES)
#define ZIP(a, b, i) SHUFFLE(a, b, ZIPPED, 2 * (i))
// The even lanes of `a`, and then the odd ones of `b`.
#define ALTERNATE(lane) (2 * (lane) + (lane) / (LANES / 2))
#define EVERY_OTHER(a, b) SHUFFLE(a, b, ALTERNATE, 0)

FORMULA real load_whole(const scalar *from) {
    real x;
    memcpy(&x, from, sizeof x);
    return x;
}

FORMULA void store_whole(scalar *to, real x) { memcpy(to, &x, sizeof x); }

// `count` <= LANES numbers that are `stride` apart. The other lanes hold zeros or repeats.
FORMULA real load_lanes(const scalar *from, size_t stride, size_t count) {
    if (stride == 1)
        return count == LANES ? load_whole(from) : load_first(from, count);
    if (stride == 0)
        return lit(*from);
    if (stride == 2 && count == LANES) // as in an array of intervals
        return EVERY_OTHER(load_whole(from), load_whole(from + LANES - 1));
    scalar lanes[LANES] = {0};
    for (size_t i = 0; i < count; i++)
        lanes[i] = from[i * stride];
    return load_whole(lanes);
}

FORMULA void store_lanes(scalar *to, size_t stride, size_t count, real x) {
    if (stride == 1 && count == LANES) {
        store_whole(to, x);
    } else if (stride == 1) {
        store_first(to, count, x);
    } else {
        scalar lanes[LANES];
        store_whole(lanes, x);
        for (size_t i = 0; i < count; i++)
            to[i * stride] = lanes[i];
    }
}

#ifdef DINN_ISA_avx512
#include "backend/cpu/kernels/embedded_rounding.h"
#else
#include "interval/upward.h"
#endif

// A perfect shuffle rotates the bits of (row, lane) by one place; log2(LANES) of them swap the two.
FORMULA void transpose(real rows[LANES]) {
    UNROLLED for (int round = 0; round < __builtin_ctz(LANES); round++) {
        real next[LANES];
        UNROLLED for (size_t i = 0; i < LANES / 2; i++) {
            next[2 * i] = ZIP(rows[i], rows[i + LANES / 2], 0);
            next[2 * i + 1] = ZIP(rows[i], rows[i + LANES / 2], LANES / 2);
        }
        UNROLLED for (size_t i = 0; i < LANES; i++) { rows[i] = next[i]; }
    }
}

#endif
