// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_CLEANUP_H
#define MEMPROBE_UTIL_CLEANUP_H

/* Scope guards: `CLEANUP(free) char *text = ...` releases the variable when it leaves scope. */

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(destructor) __attribute__((cleanup(cleanup_##destructor)))

/* Makes CLEANUP(destructor) available for variables of a pointer type. */
#define DEFINE_CLEANUP(type, destructor)                               \
	static inline void cleanup_##destructor(typeof(type) *pointer) \
	{                                                              \
		if (*pointer)                                          \
			destructor(*pointer);                          \
	}

/* Hands a guarded pointer on: yields its value and leaves NULL behind. */
#define TAKE(pointer)                               \
	({                                          \
		typeof(pointer) taken_ = (pointer); \
		(pointer) = NULL;                   \
		taken_;                             \
	})

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cleanup_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

#endif
