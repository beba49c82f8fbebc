// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_ARGUMENTS_H
#define MEMPROBE_PROBE_ARGUMENTS_H

/* Where a matched function's arguments are at its entry. */

#include "probe/match.h"

enum argument_source {
	ARGUMENTS_BY_ABI, /* DWARF is read only for those that are named */
	ARGUMENTS_BY_DWARF,
	ARGUMENTS_BY_DWARF_IF_ANY, /* which knows of narrow integers and of floating-point ones */
};

struct arguments {
	struct place places[ROLES]; /* PLACE_NONE for an absent role */
	unsigned int sizes[ROLES]; /* in bytes */
	const char *names[ROLES]; /* from DWARF, or NULL */
};

/* The error gives the reason alone, without naming the function. */
int arguments_locate(struct binary *binary, const struct match *match, enum argument_source source,
		     struct arguments *arguments, struct error *err);

#endif
