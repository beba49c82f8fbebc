// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_KERNEL_H
#define MEMPROBE_UTIL_KERNEL_H

#include <stdbool.h>
#include <string.h>
#include <sys/utsname.h>

/* Whether the running Linux is older than a version such as "6.12". */
static inline bool kernel_is_before(const char *version)
{
	struct utsname kernel;

	return uname(&kernel) == 0 && strverscmp(kernel.release, version) < 0;
}

#endif
