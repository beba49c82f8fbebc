// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel reuses the ids of removed events, and tells an ordinary user nothing about an event.
 * But it refuses a filter on a field that the event lacks, and ours have a field that no other has.
 */
#include <linux/perf_event.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "probe/publication.h"

struct check {
	const struct publication *publication;
	bool stale;
};

static bool is_gone(const struct publication *publication, uint32_t id)
{
	/* enable_on_exec keeps the kernel from planting breakpoints in this process. */
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.size = sizeof(attr),
					.config = id,
					.disabled = 1,
					.enable_on_exec = 1,
					.exclude_kernel = 1 };
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	char filter[128];

	/* Any other refusal is the recorder's to explain. */
	if (fd < 0)
		return errno == ENOENT || errno == EINVAL;
	snprintf(filter, sizeof(filter), "%s == 0", publication->mark);

	bool foreign = ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) && errno == EINVAL;

	/* An event's last close is slow: left open, it adds nothing to a recording's cost. */
	probe_set_hold(publication->set, fd);
	return foreign;
}

static void *check_events(void *context)
{
	struct check *check = context;

	for (size_t kind = 0; kind < PROBE_EVENT_KINDS && !check->stale; kind++) {
		uint32_t id = check->publication->set->events[kind].id;

		check->stale = id && is_gone(check->publication, id);
	}
	return NULL;
}

int publication_check_events(const struct publication *publication, struct error *err)
{
	struct check check = { .publication = publication };
	pthread_t thread;

	/* Events of a thread that has ended never draw breakpoints into its process later. */
	int result = pthread_create(&thread, NULL, check_events, &check);

	if (result)
		return error_set(err, result, "cannot start a thread");
	pthread_join(thread, NULL);
	return check.stale ? publication_stale(err, "their events were removed from the kernel")
			   : 0;
}

int probe_set_open_installed(struct probe_set **set, struct error *err)
{
	CLEANUP(publication_fini) struct publication publication = { 0 };
	int result = publication_read(&publication, err);

	if (result == -ENOENT) {
		error_explain(
			err, EACCES,
			"recording needs root, as no probes have been installed since the last boot");
		return error_remedy(
			err, "run the command with sudo, or run 'sudo memprobe install' once");
	}
	if (result || publication_check_files(&publication, err) ||
	    publication_check_events(&publication, err))
		return -err->code;
	*set = TAKE(publication.set);
	return 0;
}
