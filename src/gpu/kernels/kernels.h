// Every kernel, for the precision that DINN_BITS chooses, in the C that is also CUDA C++ and OpenCL
// C. Besides the primitives of formulas/interval.h, the includer defines:
//   KERNEL(name, kind, statements) a kernel, whose arguments are `job`
//   GLOBAL, SHARED                 what qualifies a pointer to the device's memory, or a block's
//   PER_BLOCK, ALIGNED, BARRIER()  declaring a block's memory, and waiting for its threads
//   THREAD, THREADS, BLOCK, BLOCKS a thread's number and their count along x, y or z; the same for
//                                  blocks
//   SEVERAL_AT_ONCE                keeps the loads of several rounds of a loop in flight
//   FUSES(absolute_error)          whether a product can end in such an activation of catalogue.h
//   LANES                           the neighbouring columns in a `real`; with several, a block is
//                                  one thread
//   read_lanes, write_lanes        move the first lanes, from memory with a stride; the rest read 0
//   fused(a, b, c)                 a * b + c, to nearest
//   scalar_of(bits)                the number with those bits
#include "gpu/kernels/dots.h"
#include "gpu/kernels/factors.h"
#include "gpu/kernels/moves.h"
#if LANES == 1
#include "gpu/kernels/tiles.h"
#endif
