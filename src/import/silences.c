// SPDX-License-Identifier: GPL-2.0-only
#include "import/silences.h"

#include "util/macros.h"
#include "util/units.h"

void silences_fini(struct silences *silences)
{
	hash_table_fini(&silences->exits_at_last_call);
}

int silences_see_fork(struct silences *silences, uint32_t child_pid)
{
	uint64_t *exits = hash_table_insert(&silences->exits_at_last_call, child_pid, NULL);

	if (!exits)
		return -ENOMEM;
	*exits = silences->exit_count;
	return 0;
}

void silences_see_call(struct silences *silences, uint32_t pid)
{
	uint64_t *exits = hash_table_find(&silences->exits_at_last_call, pid);

	if (exits)
		*exits = silences->exit_count;
}

static void judge(struct silences *silences, const uint64_t *exits)
{
	uint32_t pid = hash_table_key(exits);

	if (*exits == silences->exit_count)
		return;
	silences->lowest_silent_pid =
		silences->silent_count++ ? MIN(silences->lowest_silent_pid, pid) : pid;
}

void silences_see_exit(struct silences *silences, uint32_t pid, bool was_last)
{
	uint64_t *exits = was_last ? hash_table_find(&silences->exits_at_last_call, pid) : NULL;

	if (exits) {
		judge(silences, exits);
		hash_table_remove_found(&silences->exits_at_last_call, exits);
	}
	silences->exit_count++;
}

int silences_warn(struct silences *silences, struct emitter *emitter, struct error *err)
{
	hash_table_for_each(uint64_t, exits, &silences->exits_at_last_call)
		judge(silences, exits);
	if (!silences->silent_count)
		return 0;
	return emit_warning(
		emitter, false, err,
		"some processes (%s, such as %u) show no call after another task ended, which can remove perf's probes unnoticed: if they did allocate then, use 'perf record -a' or 'memprobe record'",
		units_count(silences->silent_count).text, silences->lowest_silent_pid);
}
