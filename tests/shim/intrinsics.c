// Each intrinsic sets the processor's own rounding mode, so it shares nothing with the reference.
#include "intrinsics.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

#include "shim.h"

#ifdef __x86_64__
#include <xmmintrin.h>
// Many times as fast as fesetround, which also sets the x87 unit.
static void round_by(int mode) {
    _mm_setcsr(_MM_MASK_MASK | _MM_EXCEPT_MASK | (unsigned)mode << 3);
}
#else
static void round_by(int mode) { fesetround(mode); }
#endif

// Reading through volatile keeps the arithmetic after the change of mode.
#define pin(x) (*(volatile typeof(x) *)&(x))

#define NUMBERS(name, ...) NUMBER##name##_rd, NUMBER##name##_ru,
#define NAMES(name, ...) #name "_rd", #name "_ru",
enum { DIRECTED_INTRINSICS(NUMBERS) INTRINSIC_COUNT };

static int flipped;

void shim_choose_flip(void) {
    static const char *const names[] = {DIRECTED_INTRINSICS(NAMES)};
    const char *name = getenv("DINN_SHIM_FLIP");
    flipped = name ? 0 : INTRINSIC_COUNT;
    while (flipped < INTRINSIC_COUNT && strcmp(name, names[flipped]) != 0)
        flipped++;
    INSIST(!name || flipped < INTRINSIC_COUNT);
}

#define DEFINE_ONE(name, upward, type, parameters, expression)                                     \
    type name parameters {                                                                         \
        round_by(upward != (flipped == NUMBER##name) ? FE_UPWARD : FE_DOWNWARD);                   \
        volatile type result = expression;                                                         \
        round_by(FE_TONEAREST);                                                                    \
        return result;                                                                             \
    }
#define DEFINE_BOTH(name, ...)                                                                     \
    DEFINE_ONE(name##_rd, false, __VA_ARGS__) DEFINE_ONE(name##_ru, true, __VA_ARGS__)
DIRECTED_INTRINSICS(DEFINE_BOTH)
