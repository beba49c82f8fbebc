// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_IMPORT_MEMORY_EVENT_H
#define MEMPROBE_IMPORT_MEMORY_EVENT_H

/* What a perfprofiler_* event means. As in Qt Creator, its fields decide. */

#include "probe/definitions.h"

enum memory_field {
	FIELD_AMOUNT,
	FIELD_BLOCKS,
	FIELD_RELEASED,
	FIELD_OBTAINED,
	FIELD_MOVED,
	MEMORY_FIELDS
};

extern const char *const memory_field_names[MEMORY_FIELDS];

enum memory_role {
	MEMORY_NONE,
	MEMORY_REQUEST,
	MEMORY_RESULT,
	MEMORY_RELEASE,
};

struct memory_event {
	enum memory_role role;
	unsigned int fields; /* a bit for each that it has */
	bool narrow; /* of a 32-bit program: the upper half of a field is noise */
	const char *function; /* valid as long as the definitions */
};

/* The role is MEMORY_NONE for an event that is not on a function of the C library's allocator. */
struct memory_event memory_event_of(const struct definitions *definitions, const char *name,
				    unsigned int fields);

static inline bool memory_event_has(const struct memory_event *event, enum memory_field field)
{
	return event->fields >> field & 1;
}

#endif
