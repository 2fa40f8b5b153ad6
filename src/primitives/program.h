/* Programs: operations whose steps follow each other without the host.
 *
 * A program is an inline function `void name(runner *, const type *state)`. On a CPU it runs on the
 * caller's thread, and each step is a parallel loop. On a GPU it is one cooperative kernel: every
 * thread runs it, takes its share of each step, and meets the others at the step's end. So it can
 * act on counts that only the device knows, and it costs one launch. All threads must take the same
 * branches. Each back end defines:
 *
 *   RUN(run, step, state, begin, end)      void step(const type *, int64_t item)
 *   RUN_BATCHES(run, step, state, items)   void step(const type *, int64_t first, int64_t end) for
 *                                          the BATCH items first + k * BATCH_STRIDE that are < end
 *   RUN_MARKS(run, test, state, items, bitmap)    bool test(const type *, int64_t item); the
 *                                          answers make a ranked bitmap, and it returns their count
 *   RUN_WITHOUT_BARRIER(run, step, state, begin, end)     the next step need not wait for it
 *   SHOAL_STEP, SHOAL_BATCH_STEP, SHOAL_MARK_STEP(name, type)     declare those three kinds
 *   SHOAL_PROGRAM(name, type)              defines launch_<name>
 *   rank_words(run, words, count, unit)    the ranks of a ready bitmap, or sums of sizes
 *   settled(run, word)                     a word's value between two steps
 *   is_leader(run)                         true on one thread, for single writes
 *   begin_phase(run, name, share)          for the progress callback, where there can be one */
#pragma once

#ifdef __CUDACC__
#include "primitives/program/cuda.cuh"
#else
#include "primitives/program/cpu.h"
#endif
