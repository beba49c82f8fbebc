// SPDX-License-Identifier: GPL-2.0-only
#include "capture/openings.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

void openings_fini(struct openings *openings)
{
	for (enum opening_state state = 0; state < OPENING_CLOSED; state++)
		openings_close(openings, state);
	vector_fini(&openings->list);
	hash_table_fini(&openings->tap_of_id);
}

int openings_add(struct openings *openings, struct opening model, struct perf_event_attr *attr,
		 int target, int cpu, unsigned long flags)
{
	model.fd =
		syscall(SYS_perf_event_open, attr, target, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
	if (model.fd < 0)
		return -errno;

	uint32_t *tap = ioctl(model.fd, PERF_EVENT_IOC_ID, &model.id)
				? NULL
				: hash_table_insert(&openings->tap_of_id, model.id, NULL);

	if (!tap || vector_push(&openings->list, model)) {
		close(model.fd);
		return -ENOMEM;
	}
	*tap = model.tap;
	return model.fd;
}

uint32_t openings_tap_of(const struct openings *openings, uint64_t id)
{
	const uint32_t *tap = hash_table_find(&openings->tap_of_id, id);

	return tap ? *tap : NO_TAP;
}

void openings_switch(struct openings *openings, uint32_t tap, bool on)
{
	vector_for_each(opening, &openings->list)
		if (opening->tap == tap && opening->state != OPENING_CLOSED)
			ioctl(opening->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* Before the event stops: stopping may cancel the sample of a hit that has been counted. */
static void take_count(struct openings *openings, struct opening *opening)
{
	uint64_t count;

	if (opening->makes_samples && read(opening->fd, &count, sizeof(count)) == sizeof(count))
		openings->counted_samples += count;
	opening->makes_samples = false;
}

void openings_disable(struct openings *openings)
{
	vector_for_each(opening, &openings->list)
		take_count(openings, opening);
	vector_for_each(opening, &openings->list)
		if (opening->state != OPENING_CLOSED)
			ioctl(opening->fd, PERF_EVENT_IOC_DISABLE, 0);
}

void openings_close(struct openings *openings, enum opening_state state)
{
	vector_for_each(opening, &openings->list)
		if (opening->state == state)
			take_count(openings, opening);
	vector_for_each(opening, &openings->list) {
		if (opening->state != state)
			continue;
		close(opening->fd);
		opening->state = OPENING_CLOSED;
	}
}

void openings_forget_closed(struct openings *openings)
{
	size_t kept = 0;

	vector_for_each(opening, &openings->list) {
		if (opening->state == OPENING_CLOSED)
			hash_table_remove(&openings->tap_of_id, opening->id);
		else
			openings->list.items[kept++] = *opening;
	}
	openings->list.count = kept;
}
