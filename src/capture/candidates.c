// SPDX-License-Identifier: GPL-2.0-only
#include "capture/candidates.h"

#include <stdio.h>

static void candidate_fini(struct candidate *candidate)
{
	vector_for_each(mapping, &candidate->mappings)
		free((char *)mapping->path);
	vector_fini(&candidate->mappings);
}

void candidates_fini(struct candidates *candidates)
{
	hash_table_for_each(struct candidate, candidate, &candidates->by_pid)
		candidate_fini(candidate);
	hash_table_fini(&candidates->by_pid);
}

int candidates_add(struct candidates *candidates, const struct name_record *exec)
{
	if (!candidates->by_pid.slot_words)
		candidates->by_pid = HASH_TABLE_OF(struct candidate);

	struct candidate *candidate = hash_table_insert(&candidates->by_pid, exec->pid, NULL);

	if (!candidate)
		return -ENOMEM;
	candidate_fini(candidate);
	snprintf(candidate->name, sizeof(candidate->name), "%s", exec->name);
	return 0;
}

int candidates_map(struct candidates *candidates, const struct mapping_record *mapping)
{
	struct candidate *candidate = hash_table_find(&candidates->by_pid, mapping->pid);
	struct mapping_record copy = *mapping;

	if (!candidate)
		return 0;
	copy.path = strdup(mapping->path);
	if (copy.path && vector_push(&candidate->mappings, copy) == 0)
		return 0;
	free((char *)copy.path);
	return -ENOMEM;
}

const struct candidate *candidates_find(const struct candidates *candidates, uint32_t pid)
{
	return hash_table_find(&candidates->by_pid, pid);
}

void candidates_remove(struct candidates *candidates, uint32_t pid)
{
	struct candidate *candidate = hash_table_find(&candidates->by_pid, pid);

	if (!candidate)
		return;
	candidate_fini(candidate);
	hash_table_remove_found(&candidates->by_pid, candidate);
}
