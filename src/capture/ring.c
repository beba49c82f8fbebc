// SPDX-License-Identifier: GPL-2.0-only
#include "capture/ring.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <perf/core.h>
#include <perf/cpumap.h>
#include <perf/evlist.h>
#include <perf/evsel.h>
#include <perf/mmap.h>
#include <perf/threadmap.h>
#include <sys/ioctl.h>
#include <time.h>

#include "util/cleanup.h"
#include "util/macros.h"

enum {
	CONSUMPTIONS_PER_RING = 16
};

struct ring {
	struct perf_evlist *events;
	struct perf_mmap *map;
	int fd;
	size_t unconsumed; /* bytes handed out that the kernel may not yet reuse */
	const struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	size_t position;
	size_t greatest_fill;
	uint8_t joined[UINT16_MAX];
};

DEFINE_CLEANUP(struct ring *, ring_close)
DEFINE_CLEANUP(struct perf_cpu_map *, perf_cpu_map__put)
DEFINE_CLEANUP(struct perf_thread_map *, perf_thread_map__put)

static int print_nothing(enum libperf_print_level level, const char *format, va_list args)
{
	(void)level, (void)format, (void)args;
	return 0;
}

int ring_online_cpus(cpu_list *cpus, struct error *err)
{
	CLEANUP(perf_cpu_map__put) struct perf_cpu_map *online = perf_cpu_map__new(NULL);

	if (!online || perf_cpu_map__cpu(online, 0).cpu < 0)
		return error_explain(err, ENOENT, "cannot list the CPUs: is /sys mounted?");
	for (int i = 0; i < perf_cpu_map__nr(online); i++)
		if (vector_push(cpus, perf_cpu_map__cpu(online, i).cpu))
			return error_no_memory(err);
	return 0;
}

static int add_idle_event(struct ring *ring, int cpu, size_t wakeup_bytes)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.watermark = 1,
		.wakeup_watermark = wakeup_bytes,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	char cpu_name[16];

	snprintf(cpu_name, sizeof(cpu_name), "%d", cpu);

	CLEANUP(perf_cpu_map__put) struct perf_cpu_map *cpus = perf_cpu_map__new(cpu_name);
	CLEANUP(perf_thread_map__put)
	struct perf_thread_map *threads = perf_thread_map__new_dummy();

	ring->events = perf_evlist__new();

	struct perf_evsel *event = cpus && threads && ring->events ? perf_evsel__new(&attr) : NULL;

	if (!event)
		return -ENOMEM;
	perf_thread_map__set_pid(threads, 0, getpid());
	perf_evlist__add(ring->events, event);
	perf_evlist__set_maps(ring->events, cpus, threads);
	return 0;
}

/* libperf keeps its descriptor to itself, but the kernel always takes the lowest free number. */
static int open_idle_event(struct ring *ring)
{
	uint64_t id;

	ring->fd = open("/", O_PATH | O_CLOEXEC);
	if (ring->fd < 0)
		return -errno;
	close(ring->fd);
	if (perf_evlist__open(ring->events) || ioctl(ring->fd, PERF_EVENT_IOC_ID, &id) ||
	    fcntl(ring->fd, F_SETFD, FD_CLOEXEC))
		return -errno;
	return 0;
}

static int explain_refusal(int code, struct error *err)
{
	error_set(err, code == -EPERM ? EACCES : code, "cannot open a perf event");
	if (code == -EMFILE)
		return error_remedy(err, "raise the limit on descriptors with 'ulimit -n'");
	if (code == -ENOSYS || code == -ENOENT)
		return error_remedy(err, "use a kernel built with CONFIG_PERF_EVENTS");
	return error_remedy(
		err,
		"run with sudo; ordinary users need kernel.perf_event_paranoid at 2 or less, and a container needs CAP_SYS_ADMIN");
}

int ring_open(int cpu, size_t size, size_t wakeup_bytes, struct ring **result, struct error *err)
{
	CLEANUP(ring_close) struct ring *ring = calloc(1, sizeof(*ring));

	libperf_init(print_nothing);
	if (!ring || add_idle_event(ring, cpu, wakeup_bytes))
		return error_no_memory(err);

	int code = open_idle_event(ring);

	if (code)
		return explain_refusal(code, err);
	if (perf_evlist__mmap(ring->events, size / sysconf(_SC_PAGESIZE))) {
		error_explain(err, EPERM, "cannot lock enough memory for the perf rings");
		return error_remedy(
			err, "raise the limit on locked memory with 'ulimit -l', or run with sudo");
	}
	ring->map = perf_evlist__next_mmap(ring->events, NULL, false);
	/* No call gives the mapping's address, but it is every version's first member. */
	memcpy(&ring->control, ring->map, sizeof(ring->control));
	ring->data = (const uint8_t *)ring->control + sysconf(_SC_PAGESIZE);
	ring->size = size;
	*result = TAKE(ring);
	return 0;
}

void ring_close(struct ring *ring)
{
	if (!ring)
		return;
	if (ring->events) {
		/* Deleting the list alone leaks its event's hold on the maps. */
		perf_evlist__munmap(ring->events);
		perf_evlist__close(ring->events);
		perf_evlist__set_maps(ring->events, NULL, NULL);
		perf_evlist__delete(ring->events);
	}
	free(ring);
}

int ring_descriptor(const struct ring *ring)
{
	return ring->fd;
}

void ring_prefault(struct ring *ring)
{
	size_t page_size = sysconf(_SC_PAGESIZE);

	for (size_t offset = 0; offset < ring->size; offset += page_size)
		(void)*(const volatile uint8_t *)(ring->data + offset);
	explicit_bzero(ring->joined, sizeof(ring->joined));
}

size_t ring_fill(const struct ring *ring)
{
	uint64_t tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);

	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - tail;
}

bool ring_ran_short(struct ring *ring, size_t bytes)
{
	bool ran_short = ring->greatest_fill + bytes > ring->size;

	ring->greatest_fill = 0;
	return ran_short;
}

static void consume(struct ring *ring)
{
	uint64_t old_tail = ring->control->data_tail;

	perf_mmap__consume(ring->map);
	ring->unconsumed = 0;

	/* Read afterwards, so that nothing written before the room was made is missed. */
	size_t fill = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - old_tail;

	ring->greatest_fill = MAX(ring->greatest_fill, fill);
}

bool ring_next(struct ring *ring, struct cursor *record)
{
	if (!ring->unconsumed && perf_mmap__read_init(ring->map))
		return false;
	/* Seldom, because the writer shares the cache line that this changes. */
	if (ring->unconsumed >= ring->size / CONSUMPTIONS_PER_RING)
		consume(ring);

	const uint8_t *bytes = (const uint8_t *)perf_mmap__read_event(ring->map);
	struct perf_event_header header;

	if (!bytes) {
		consume(ring);
		perf_mmap__read_done(ring->map);
		return false;
	}
	memcpy(&header, bytes, sizeof(header));

	/* Before Linux 6.8, libperf cuts a record that reaches the ring's end to about 4 KiB. */
	size_t before_end = ring->size - ring->position;

	if (header.size >= before_end) {
		memcpy(ring->joined, ring->data + ring->position, before_end);
		memcpy(ring->joined + before_end, ring->data, header.size - before_end);
		bytes = ring->joined;
	}
	ring->position = (ring->position + header.size) & (ring->size - 1);
	ring->unconsumed += header.size;
	*record = cursor_over(bytes, header.size);
	return true;
}
