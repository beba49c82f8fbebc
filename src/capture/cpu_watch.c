// SPDX-License-Identifier: GPL-2.0-only
#include "capture/cpu_watch.h"

#include <sys/stat.h>

#include "util/cleanup.h"
#include "util/clock.h"

#define INTERVAL_NS (1000 * NS_PER_MS)

/* The table has a column for every possible CPU, offline ones too. Without it, none is listed. */
static int count_soft_interrupts(cpu_marks *marks)
{
	CLEANUP(fclose) FILE *table = fopen("/proc/softirqs", "re");
	char word[32];

	for (size_t cell = 0; table && fscanf(table, "%31s", word) == 1;) {
		if (strncmp(word, "CPU", 3) == 0) {
			if (vector_push(marks, (struct cpu_mark){ strtol(word + 3, NULL, 10), 0 }))
				return -ENOMEM;
		} else if (marks->count && !strchr(word, ':')) {
			marks->items[cell++ % marks->count].value += strtoull(word, NULL, 10);
		}
	}
	return 0;
}

/* The folder is removed when the CPU goes offline, and made anew when it returns. */
static uint64_t topology_inode(int cpu)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology", cpu);
	return stat(path, &status) ? 0 : status.st_ino;
}

static bool has_ring(const struct feed *feed, int cpu)
{
	for (size_t i = 0; i < feed_cpu_count(feed); i++)
		if (feed_cpu(feed, i) == cpu)
			return true;
	return false;
}

int cpu_watch_init(struct cpu_watch *watch, const struct feed *feed, bool events_follow_threads,
		   struct error *err)
{
	CLEANUP(vector_fini) cpu_marks possible = { 0 };
	int result = count_soft_interrupts(&possible);

	vector_for_each(mark, &possible) {
		if (!has_ring(feed, mark->cpu))
			result |= vector_push(&watch->unrecorded, *mark);
		else if (!events_follow_threads)
			result |= vector_push(
				&watch->recorded,
				(struct cpu_mark){ mark->cpu, topology_inode(mark->cpu) });
	}
	return result ? error_no_memory(err) : 0;
}

void cpu_watch_fini(struct cpu_watch *watch)
{
	vector_fini(&watch->unrecorded);
	vector_fini(&watch->recorded);
}

static int check_unrecorded(const struct cpu_watch *watch, struct emitter *emitter,
			    struct error *err)
{
	CLEANUP(vector_fini) cpu_marks possible = { 0 };

	if (watch->unrecorded.count && count_soft_interrupts(&possible))
		return error_no_memory(err);
	vector_for_each(before, &watch->unrecorded)
		vector_for_each(now, &possible)
			if (now->cpu == before->cpu && now->value != before->value)
				return emit_warning(
					emitter, true, err,
					"a CPU came online after the recording began, and calls made on it are missing: record again");
	return 0;
}

int cpu_watch_check(struct cpu_watch *watch, bool last, struct emitter *emitter, struct error *err)
{
	if (!last && clock_now_ns() < watch->next_ns)
		return 0;
	watch->next_ns = clock_now_ns() + INTERVAL_NS;
	vector_for_each(mark, &watch->recorded)
		if (topology_inode(mark->cpu) != mark->value)
			return emit_warning(
				emitter, true, err,
				"a CPU went offline, and any calls made on it after its return are missing: record again, or with -p");
	return check_unrecorded(watch, emitter, err);
}
