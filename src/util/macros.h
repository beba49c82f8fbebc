// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_MACROS_H
#define MEMPROBE_UTIL_MACROS_H

#include <stddef.h>
#include <sys/param.h> /* MIN and MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
