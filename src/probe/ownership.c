// SPDX-License-Identifier: GPL-2.0-only
#include "probe/ownership.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>

#include "probe/tracing.h"
#include "util/cleanup.h"
#include "util/text.h"

#define PREFIX "memprobe_"
#define TOKEN_DIGITS 15

static struct flock byte_lock(short type, uint64_t token)
{
	return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_start = token, .l_len = 1 };
}

int ownership_claim(char group[GROUP_NAME_SIZE], struct error *err)
{
	uint64_t token;

	if (getrandom(&token, sizeof(token), 0) != sizeof(token))
		return error_set(err, errno, "cannot get a random number");
	token >>= 64 - 4 * TOKEN_DIGITS;

	struct flock lock = byte_lock(F_RDLCK, token);
	int table = tracing_open_table(err);

	if (table < 0)
		return table;
	if (fcntl(table, F_OFD_SETLK, &lock)) {
		error_set(err, errno, "cannot lock a group of events in tracefs");
		close(table);
		return -err->code;
	}
	/* The pid is for people who read the table. */
	snprintf(group, GROUP_NAME_SIZE, PREFIX "%d_%0*" PRIx64, getpid(), TOKEN_DIGITS, token);
	return table;
}

static bool is_orphan(int table, const char *group)
{
	if (!text_starts_with(group, PREFIX))
		return false;

	const char *pid = group + strlen(PREFIX);
	const char *token = pid + strspn(pid, "0123456789");

	if (token == pid || *token++ != '_' || strspn(token, "0123456789abcdef") != TOKEN_DIGITS ||
	    token[TOKEN_DIGITS])
		return false;

	struct flock lock = byte_lock(F_WRLCK, strtoull(token, NULL, 16));

	return fcntl(table, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

int ownership_sweep(bool remove, struct error *err)
{
	CLEANUP(close) int table = tracing_open_table(err);
	CLEANUP(uprobes_fini) struct uprobes uprobes = { 0 };
	CLEANUP(interner_fini) struct interner events = { 0 };
	struct error ignored;
	uint32_t index;

	if (table < 0 || tracing_list(&uprobes, err))
		return -err->code;
	vector_for_each(uprobe, &uprobes.list) {
		const char *key[] = { uprobe->group, uprobe->event };

		if (interner_find(&events, key, sizeof(key), &index) ||
		    !is_orphan(table, uprobe->group))
			continue;
		if (interner_add(&events, key, sizeof(key), &index))
			return error_no_memory(err);
		/* One that the kernel is still closing waits for the next sweep. */
		if (remove)
			tracing_remove(uprobe->group, uprobe->event, &ignored);
	}
	return interner_count(&events);
}

int ownership_lock_installation(struct error *err)
{
	int table = tracing_open_table(err);

	if (table >= 0 && TEMP_FAILURE_RETRY(flock(table, LOCK_EX))) {
		error_set(err, errno, "cannot lock the installation");
		close(table);
		return -err->code;
	}
	return table;
}
