// SPDX-License-Identifier: GPL-2.0-only
#include "store/event_details.h"

_Static_assert(EVENT_WARNING == 12 && PROCESS_ATTACHED == 2 && THREAD_WAITING == 2,
	       "recordings hold these numbers: only append to the enumerations");

enum {
	MAX_FIELDS = 4
};

static size_t list_fields(const struct event *event, uint64_t fields[MAX_FIELDS])
{
	size_t count = 0;

	switch (event->kind) {
	case EVENT_FAILURE:
		fields[count++] = event->block.heap;
		break;
	case EVENT_PROCESS_START:
		fields[count++] = event->task.name;
		fields[count++] = event->task.parent_pid;
		fields[count++] = event->task.origin;
		break;
	case EVENT_PROCESS_EXEC:
	case EVENT_THREAD_NAME:
		fields[count++] = event->task.name;
		break;
	case EVENT_MAPPING:
		fields[count++] = event->mapping.address;
		fields[count++] = event->mapping.size;
		fields[count++] = event->mapping.file_offset;
		fields[count++] = event->mapping.module;
		break;
	case EVENT_RESIDENT:
	case EVENT_LOSS:
		fields[count++] = event->amount;
		break;
	case EVENT_SWITCH:
		fields[count++] = event->thread_state;
		break;
	case EVENT_WARNING:
		fields[count++] = event->warning.text;
		fields[count++] = event->warning.incomplete;
		break;
	case EVENT_ALLOCATION:
	case EVENT_RELEASE:
	case EVENT_PROCESS_EXIT:
	case EVENT_THREAD_EXIT:
	case EVENT_KINDS:
		break;
	}
	return count;
}

void event_details_put(const struct event *event, struct draft *draft)
{
	uint64_t fields[MAX_FIELDS];
	size_t count = list_fields(event, fields);

	draft_put(draft, SECTION_DETAILS, event->kind);
	draft_put(draft, SECTION_DETAILS, count);
	for (size_t i = 0; i < count; i++)
		draft_put(draft, SECTION_DETAILS, fields[i]);
}

static void set_fields(struct event *event, const uint64_t fields[MAX_FIELDS],
		       const struct catalog *catalog, struct chunk *chunk)
{
	size_t strings = interner_count(&catalog->strings);

	switch (event->kind) {
	case EVENT_FAILURE:
		event->block.heap = chunk_check(chunk, fields[0], catalog->heaps.count);
		break;
	case EVENT_PROCESS_START:
		event->task.name = chunk_check(chunk, fields[0], strings);
		event->task.parent_pid = chunk_check(chunk, fields[1], UINT64_C(1) << 32);
		event->task.origin = chunk_check(chunk, fields[2], PROCESS_ATTACHED + 1);
		break;
	case EVENT_PROCESS_EXEC:
	case EVENT_THREAD_NAME:
		event->task.name = chunk_check(chunk, fields[0], strings);
		break;
	case EVENT_MAPPING:
		event->mapping.address = fields[0];
		event->mapping.size = fields[1];
		event->mapping.file_offset = fields[2];
		event->mapping.module =
			chunk_check(chunk, fields[3], interner_count(&catalog->modules));
		break;
	case EVENT_RESIDENT:
	case EVENT_LOSS:
		event->amount = fields[0];
		break;
	case EVENT_SWITCH:
		event->thread_state = chunk_check(chunk, fields[0], THREAD_WAITING + 1);
		break;
	case EVENT_WARNING:
		event->warning.text = chunk_check(chunk, fields[0], strings);
		event->warning.incomplete = chunk_check(chunk, fields[1], 2);
		break;
	case EVENT_ALLOCATION:
	case EVENT_RELEASE:
		chunk->malformed = true;
		break;
	case EVENT_PROCESS_EXIT:
	case EVENT_THREAD_EXIT:
	case EVENT_KINDS:
		break;
	}
}

bool event_details_get(struct event *event, const struct catalog *catalog, struct chunk *chunk)
{
	uint64_t kind = chunk_get(chunk, SECTION_DETAILS);
	uint64_t count = chunk_get(chunk, SECTION_DETAILS);
	uint64_t fields[MAX_FIELDS] = { 0 };

	for (uint64_t i = 0; i < count && !chunk->malformed; i++) {
		uint64_t field = chunk_get(chunk, SECTION_DETAILS);

		if (i < MAX_FIELDS)
			fields[i] = field;
	}
	if (kind >= EVENT_KINDS)
		return false;
	event->kind = kind;
	set_fields(event, fields, catalog, chunk);
	return true;
}
