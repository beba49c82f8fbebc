// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_WRAPPERS_H
#define MEMPROBE_PROBE_WRAPPERS_H

#include "elf/binary.h"
#include "probe/allocator.h"

/* Whether a function calls one of those named, within a few calls. True without memory. */
bool function_may_reach(struct binary *binary, uint64_t function, const struct words *names);

#endif
