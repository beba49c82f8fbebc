// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_TESTS_TRACED_H
#define MEMPROBE_TESTS_TRACED_H

/* Keeps the optimiser from removing the calls and frames that the tests count. */

#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

/* The value, with its origin and its fate hidden from the compiler. */
#define KEEP(value)                                              \
	({                                                       \
		__typeof__((value) + 0) kept_ = (value);         \
		__asm__ volatile("" : "+r"(kept_) : : "memory"); \
		kept_;                                           \
	})

#endif
