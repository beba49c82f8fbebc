// SPDX-License-Identifier: GPL-2.0-only
/* Open addressing with linear probing. Removal shifts entries back, so there are no tombstones. */
#include "util/hash_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "util/hash.h"

enum {
	FIRST_CAPACITY = 16,
	HUGE_PAGE_SIZE = 2 << 20,
};

static uint64_t *slot_at(const struct hash_table *table, size_t index)
{
	return table->slots + index * table->slot_words;
}

static size_t home_of(const struct hash_table *table, uint64_t key)
{
	return hash_mix(key ^ table->seed) & (table->capacity - 1);
}

/* The slot that holds the key, or the free one where it belongs. */
static uint64_t *slot_for(const struct hash_table *table, uint64_t key)
{
	if (!key)
		return slot_at(table, table->capacity);
	for (size_t index = home_of(table, key);; index = (index + 1) & (table->capacity - 1)) {
		uint64_t *slot = slot_at(table, index);

		if (*slot == key || !*slot)
			return slot;
	}
}

static void copy_slot(const struct hash_table *table, uint64_t *to, const uint64_t *from)
{
	memcpy(to, from, table->slot_words * sizeof(*to));
}

/* In a large table nearly every look-up misses the TLB, unless the pages are huge. */
static void ask_for_huge_pages(const struct hash_table *table)
{
	char *start = (char *)table->slots, *end = (char *)slot_at(table, table->capacity);
	size_t lead = -(uintptr_t)start % HUGE_PAGE_SIZE;

	if ((size_t)(end - start) >= lead + HUGE_PAGE_SIZE)
		madvise(start + lead, end - start - lead, MADV_HUGEPAGE);
}

static int grow(struct hash_table *table)
{
	struct hash_table larger = *table;

	larger.capacity = table->capacity ? table->capacity * 2 : FIRST_CAPACITY;
	larger.slots = calloc(larger.capacity + 1, table->slot_words * sizeof(uint64_t));
	if (!larger.slots)
		return -ENOMEM;
	ask_for_huge_pages(&larger);
	/* Addresses are randomised, so a crafted file cannot aim its keys at one slot. */
	if (!table->capacity)
		larger.seed = hash_mix((uintptr_t)larger.slots);
	hash_table_for_each(uint64_t, value, table)
		copy_slot(table, slot_for(&larger, hash_table_key(value)), value - 1);
	free(table->slots);
	*table = larger;
	return 0;
}

void hash_table_fini(struct hash_table *table)
{
	free(table->slots);
	*table = (struct hash_table){ .slot_words = table->slot_words };
}

void *hash_table_find(const struct hash_table *table, uint64_t key)
{
	if (!table->count)
		return NULL;

	uint64_t *slot = slot_for(table, key);

	return (key ? *slot != 0 : table->has_zero) ? slot + 1 : NULL;
}

void hash_table_prefetch(const struct hash_table *table, uint64_t key)
{
	if (!table->count)
		return;

	size_t home = home_of(table, key);

	/* Probing and removal usually go on into the next slots. */
	__builtin_prefetch(slot_at(table, home));
	__builtin_prefetch(slot_at(table, (home + 2) & (table->capacity - 1)));
}

void *hash_table_insert(struct hash_table *table, uint64_t key, bool *added)
{
	if (table->count * 8 >= table->capacity * 5 && grow(table))
		return NULL;

	uint64_t *slot = slot_for(table, key);
	bool is_new = key ? !*slot : !table->has_zero;

	if (is_new) {
		*slot = key;
		memset(slot + 1, 0, (table->slot_words - 1) * sizeof(*slot));
		table->has_zero |= !key;
		table->count++;
	}
	if (added)
		*added = is_new;
	return slot + 1;
}

void hash_table_remove_found(struct hash_table *table, void *value)
{
	uint64_t *slot = (uint64_t *)value - 1;
	size_t mask = table->capacity - 1;

	table->count--;
	if (!*slot) {
		table->has_zero = false;
		return;
	}

	size_t hole = (size_t)(slot - table->slots) / table->slot_words;

	for (size_t next = (hole + 1) & mask; *slot_at(table, next); next = (next + 1) & mask) {
		size_t home = home_of(table, *slot_at(table, next));

		if (((next - home) & mask) >= ((next - hole) & mask)) {
			copy_slot(table, slot_at(table, hole), slot_at(table, next));
			hole = next;
		}
	}
	*slot_at(table, hole) = 0;
}

bool hash_table_remove(struct hash_table *table, uint64_t key)
{
	void *value = hash_table_find(table, key);

	if (value)
		hash_table_remove_found(table, value);
	return value;
}

void *hash_table_next(const struct hash_table *table, const void *previous)
{
	if (!table->count)
		return NULL;

	uint64_t *zero_slot = slot_at(table, table->capacity);
	uint64_t *slot = previous ? (uint64_t *)previous - 1 + table->slot_words : table->slots;

	for (; slot < zero_slot; slot += table->slot_words)
		if (*slot)
			return slot + 1;
	return slot == zero_slot && table->has_zero ? slot + 1 : NULL;
}
