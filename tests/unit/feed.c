// SPDX-License-Identifier: GPL-2.0-only
#include "capture/feed.h"

#include <limits.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "unit.h"
#include "util/cleanup.h"
#include "util/file.h"

enum {
	/* With their long paths, the records of this many mappings are more than the backlogs hold.
	 */
	MAPPINGS = 100000,
	FOLDER_DEPTH = 15,
};

static uint32_t pause_nobody(void *context, const struct kernel_record *record)
{
	(void)context, (void)record;
	return 0;
}

static int count_record(void *total, const struct fed_record *fed, struct error *err)
{
	uint64_t count = 1;

	(void)err;
	if (fed->record.type == PERF_RECORD_LOST)
		ck_assert(loss_record_parse(fed->record.body, &count));
	*(uint64_t *)total += count;
	return 0;
}

static int open_file_with_long_path(void)
{
	char top[] = "/tmp/memprobe-test-XXXXXX", name[NAME_MAX + 1] = "";

	memset(name, 'x', NAME_MAX);
	ck_assert(mkdtemp(top) && chdir(top) == 0);
	for (int depth = 0; depth < FOLDER_DEPTH; depth++)
		ck_assert(mkdir(name, 0700) == 0 && chdir(name) == 0);
	fclose(fopen("file", "w"));

	int fd = file_open_regular("file");

	unlink("file");
	for (int depth = 0; depth < FOLDER_DEPTH; depth++)
		ck_assert(chdir("..") == 0 && rmdir(name) == 0);
	rmdir(top);
	return fd;
}

TEST(task_records_that_find_no_room_are_counted)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = SAMPLE_COMMON_FIELDS,
		.sample_id_all = 1,
		.mmap_data = 1,
		.disabled = 1,
		.exclude_kernel = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	CLEANUP(close) int file = open_file_with_long_path();
	uint64_t merged_ns = 0, seen = 0;
	size_t cpu_index = 0;
	struct feed *feed;
	struct error err;
	cpu_set_t here;

	if (feed_open(&(struct pause_policy){ false, pause_nobody, NULL }, &feed, &err) ||
	    !feed_is_real_time(feed)) {
		/* Without the drainers' priority the ring would overflow first. */
		ck_assert_int_ne(geteuid(), 0);
		return;
	}

	int cpu = sched_getcpu();

	while (feed_cpu(feed, cpu_index) != cpu)
		cpu_index++;
	CPU_ZERO(&here);
	CPU_SET(cpu, &here);
	ck_assert_int_eq(sched_setaffinity(0, sizeof(here), &here), 0);

	CLEANUP(close) int event = syscall(SYS_perf_event_open, &attr, 0, cpu, -1, 0);

	ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, feed_ring_descriptor(feed, cpu_index, RING_TASKS));
	ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
	for (int i = 0; i < MAPPINGS; i++)
		munmap(mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0), 1);
	ioctl(event, PERF_EVENT_IOC_DISABLE, 0);
	feed_stop(feed);
	while (merged_ns != UINT64_MAX)
		ck_assert_int_eq(feed_merge(feed, count_record, &seen, &merged_ns, &err), 0);
	ck_assert_uint_gt(feed_unreported_losses(feed), 0);
	ck_assert_uint_eq(seen + feed_unreported_losses(feed), MAPPINGS);
	feed_close(feed);
}
