// SPDX-License-Identifier: GPL-2.0-only
#include "import/memory_event.h"

#include <fnmatch.h>

#include "probe/qt_events.h"
#include "util/text.h"

const char *const memory_field_names[MEMORY_FIELDS] = {
	[FIELD_AMOUNT] = "requested_amount", [FIELD_BLOCKS] = "requested_blocks",
	[FIELD_RELEASED] = "released_id",    [FIELD_OBTAINED] = "obtained_id",
	[FIELD_MOVED] = "moved_id",
};

static enum memory_role role_of(const struct memory_event *event)
{
	if (memory_event_has(event, FIELD_AMOUNT))
		return MEMORY_REQUEST;
	if (memory_event_has(event, FIELD_RELEASED))
		return MEMORY_RELEASE;
	if (memory_event_has(event, FIELD_OBTAINED) || memory_event_has(event, FIELD_MOVED))
		return MEMORY_RESULT;
	return MEMORY_NONE;
}

/* Qt Creator's script names the machine after the folder that holds the library. */
static bool is_narrow(const char *machine)
{
	return !fnmatch("i[3-6]86", machine, 0) || text_ends_with(machine, "32") ||
	       (text_starts_with(machine, "arm") && !text_ends_with(machine, "64"));
}

struct memory_event memory_event_of(const struct definitions *definitions, const char *name,
				    unsigned int fields)
{
	struct memory_event event = { .fields = fields };
	struct qt_event_name parts;

	if (qt_event_recognise(definitions, &(struct uprobe){ .group = QT_GROUP, .event = name },
			       &parts)) {
		event.role = role_of(&event);
		event.narrow = is_narrow(parts.machine);
		event.function = parts.function;
	}
	return event;
}
