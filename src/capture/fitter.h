// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_FITTER_H
#define MEMPROBE_CAPTURE_FITTER_H

/*
 * Fits the kernel's stack copy to busy threads. Left alone, the kernel copies until it faults: past
 * the outermost frame, through the environment or a neighbouring mapping. That costs more than the
 * traps. Once a thread's outermost frame is known, the stack pointer tells how much is needed, so
 * the thread gets variants of the tap with small copies, each filtered to one range of depths, and
 * the general tap is reopened with a filter that leaves those ranges out.
 */

#include "capture/taps.h"

struct fitter;

/* The tap's event has the field `sp`. NULL without memory. */
struct fitter *fitter_new(struct taps *taps, size_t tap, const struct tasks *tasks);
void fitter_free(struct fitter *fitter);

/*
 * A whole stack of the thread ended at the address `top`. `kernel_tid` is the thread's id outside
 * any pid namespace, which is what filters see.
 */
void fitter_observe(struct fitter *fitter, uint32_t tid, uint32_t kernel_tid, uint64_t top);

/* Call it often, between merges. A failure only leaves the copies as they were. */
void fitter_adjust(struct fitter *fitter);

#endif
