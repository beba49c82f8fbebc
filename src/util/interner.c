// SPDX-License-Identifier: GPL-2.0-only
#include "util/interner.h"

#include <string.h>
#include <xxhash.h>

void interner_fini(struct interner *interner)
{
	vector_for_each(entry, &interner->entries)
		free(entry->bytes);
	vector_fini(&interner->entries);
	hash_table_fini(&interner->indexes);
}

/* Strings with equal hashes take successive keys. On a miss, `key` is the first free one. */
static bool look_up(const struct interner *interner, const void *bytes, size_t size, uint64_t *key,
		    uint32_t *index)
{
	for (*key = XXH3_64bits(bytes, size);; ++*key) {
		const uint32_t *found = hash_table_find(&interner->indexes, *key);

		if (!found)
			return false;

		const struct interned *entry = interner_get(interner, *found);

		if (entry->size == size && (!size || !memcmp(entry->bytes, bytes, size))) {
			*index = *found;
			return true;
		}
	}
}

bool interner_find(const struct interner *interner, const void *bytes, size_t size, uint32_t *index)
{
	uint64_t key;

	return look_up(interner, bytes, size, &key, index);
}

int interner_add(struct interner *interner, const void *bytes, size_t size, uint32_t *index)
{
	size_t count = interner_count(interner);
	uint64_t key;

	if (look_up(interner, bytes, size, &key, index))
		return 0;
	if (!count)
		interner->indexes.slot_words = HASH_TABLE_OF(uint32_t).slot_words;
	if (count >= UINT32_MAX || vector_reserve(&interner->entries, count + 1))
		return -ENOMEM;

	char *copy = malloc(size + 1);
	uint32_t *slot = copy ? hash_table_insert(&interner->indexes, key, NULL) : NULL;

	if (!slot) {
		free(copy);
		return -ENOMEM;
	}
	if (size)
		memcpy(copy, bytes, size);
	copy[size] = '\0';
	interner->entries.items[interner->entries.count++] = (struct interned){ copy, size };
	*index = *slot = count;
	return 0;
}

const char *interner_keep(struct interner *interner, const char *text, size_t length)
{
	uint32_t index;

	if (interner_add(interner, text, length, &index))
		return NULL;
	return interner_get(interner, index)->bytes;
}
