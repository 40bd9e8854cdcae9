// CUDA's directed intrinsics. D(name, type, parameters, expression) stands for name_rd and name_ru.
#ifndef DINN_TESTS_INTRINSICS_H
#define DINN_TESTS_INTRINSICS_H

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's
#define DIRECTED_INTRINSICS(D)                                                                     \
    D(__fadd, float, (float a, float b), pin(a) + pin(b))                                          \
    D(__fsub, float, (float a, float b), pin(a) - pin(b))                                          \
    D(__fmul, float, (float a, float b), pin(a) * pin(b))                                          \
    D(__fdiv, float, (float a, float b), pin(a) / pin(b))                                          \
    D(__fsqrt, float, (float a), sqrtf(pin(a)))                                                    \
    D(__fmaf, float, (float a, float b, float c), fmaf(pin(a), b, c))                              \
    D(__dadd, double, (double a, double b), pin(a) + pin(b))                                       \
    D(__dsub, double, (double a, double b), pin(a) - pin(b))                                       \
    D(__dmul, double, (double a, double b), pin(a) * pin(b))                                       \
    D(__ddiv, double, (double a, double b), pin(a) / pin(b))                                       \
    D(__dsqrt, double, (double a), sqrt(pin(a)))                                                   \
    D(__fma, double, (double a, double b, double c), fma(pin(a), b, c))

#define DECLARE_INTRINSIC(name, type, parameters, expression)                                      \
    __attribute__((visibility("hidden"))) type name##_rd parameters, name##_ru parameters;
DIRECTED_INTRINSICS(DECLARE_INTRINSIC)
// NOLINTEND(bugprone-reserved-identifier)

#endif
