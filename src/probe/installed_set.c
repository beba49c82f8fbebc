// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel reuses the ids of removed events, and tells an ordinary user nothing about an event.
 * But a process that has one open gets its breakpoints in whatever it maps next, and can look.
 */
#include <linux/perf_event.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "probe/publication.h"

struct check {
	struct probe_set *set;
	uint32_t id;
	const struct witness *witness;
	bool stale;
};

/* False where that cannot be told. */
static bool lacks_breakpoint(const struct witness *witness)
{
	CLEANUP(close) int fd = file_open_regular(witness->path);
	uint8_t in_file[4];
	size_t size = witness->offset + sizeof(in_file);

	if (fd < 0 || pread(fd, in_file, sizeof(in_file), witness->offset) != sizeof(in_file))
		return false;

	uint8_t *mapped = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	if (mapped == MAP_FAILED)
		return false;

	bool untouched = memcmp(mapped + witness->offset, in_file, sizeof(in_file)) == 0;

	munmap(mapped, size);
	return untouched;
}

static void *check_event(void *context)
{
	struct check *check = context;
	/* enable_on_exec keeps the breakpoints out of what this process has mapped already. */
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.size = sizeof(attr),
					.config = check->id,
					.disabled = 1,
					.enable_on_exec = 1,
					.exclude_kernel = 1 };
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	/* Any other refusal is the recorder's to explain. */
	check->stale =
		fd < 0 ? errno == ENOENT || errno == EINVAL : lacks_breakpoint(check->witness);
	/* An event's last close is slow: left open, it adds nothing to a recording's cost. */
	if (fd >= 0)
		probe_set_hold(check->set, fd);
	return NULL;
}

/* Each on a thread of its own, since the event of a thread that has ended draws no breakpoints. */
int publication_check_events(const struct publication *publication, struct error *err)
{
	for (size_t kind = 0; kind < PROBE_EVENT_KINDS; kind++) {
		struct check check = { .set = publication->set,
				       .id = publication->set->events[kind].id,
				       .witness = &publication->witnesses[kind] };
		pthread_t thread;

		if (!check.id)
			continue;

		int result = pthread_create(&thread, NULL, check_event, &check);

		if (result)
			return error_set(err, result, "cannot start a thread");
		pthread_join(thread, NULL);
		if (check.stale)
			return publication_stale(err, "their events were removed from the kernel");
	}
	return 0;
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
