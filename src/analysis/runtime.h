// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_RUNTIME_H
#define MEMPROBE_ANALYSIS_RUNTIME_H

/* Tells the code that every program brings along from the code that its authors can change. */

#include "analysis/frames.h"

/*
 * Whether the frame is in an allocator, the loader, or the standard library of C, C++ or Rust.
 * `name` is the short form of its function's name.
 */
bool runtime_owns(const struct stack_frame *frame, const char *name);

/* Whether a function is named as wrappers round an allocator are. */
bool runtime_sounds_like_allocator(const char *name);

#endif
