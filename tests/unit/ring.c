// SPDX-License-Identifier: GPL-2.0-only
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "capture/kernel_record.h"
#include "capture/ring.h"
#include "unit.h"
#include "util/cleanup.h"

enum {
	RING_BYTES = 128 << 10,
	PAGES = 200,
};

/* Samples this thread's page faults into records of that size, and checks each one's last word. */
static void check_records_of(uint32_t record_bytes)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_STACK_USER,
		.sample_stack_user = record_bytes - 24,
		.exclude_kernel = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	int cpu = sched_getcpu();
	size_t page_size = getpagesize(), records = 0, whole = 0, unread = 0;
	struct ring *ring;
	struct error err;
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(cpu, &here);
	ck_assert_int_eq(sched_setaffinity(0, sizeof(here), &here), 0);
	if (ring_open(cpu, RING_BYTES, RING_BYTES, &ring, &err)) {
		/* Debian denies perf events to ordinary users, and they must be told what to do. */
		ck_assert_int_ne(geteuid(), 0);
		ck_assert_ptr_nonnull(strstr(err.remedy, "sudo"));
		return;
	}

	volatile char *pages = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CLEANUP(close) int fd = syscall(SYS_perf_event_open, &attr, 0, cpu, -1, 0);

	ck_assert_int_eq(ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_descriptor(ring)), 0);
	for (size_t page = 0; page < PAGES; page++) {
		struct cursor bytes;
		struct kernel_record record;
		struct sample sample;

		pages[page * page_size] = 1;
		unread += ring_fill(ring) >= record_bytes;
		while (ring_next(ring, &bytes) && kernel_record_read(&bytes, &record)) {
			records++;
			whole += record.type != PERF_RECORD_SAMPLE ||
				 (sample_parse(record.body, &attr, &sample) && sample.stack.left);
		}
	}
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	ring_close(ring);
	ck_assert_uint_eq(unread, PAGES);
	ck_assert_uint_ge(records, PAGES);
	ck_assert_uint_eq(whole, records);
}

TEST(record_that_wraps_round_the_ring_is_whole)
{
	check_records_of(7000);
}

TEST(record_that_ends_with_the_ring_is_whole)
{
	check_records_of(8192);
}
