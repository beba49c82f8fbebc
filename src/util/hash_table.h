// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_HASH_TABLE_H
#define MEMPROBE_UTIL_HASH_TABLE_H

/*
 * Maps any 64-bit key to a fixed-size value stored in place, 8-byte aligned. Pointers to values
 * last until the next insertion or removal. The order of iteration differs from run to run.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hash_table {
	uint64_t *slots; /* key, then value; key 0 marks a free slot and has the extra last one */
	size_t slot_words;
	size_t capacity;
	size_t count;
	uint64_t seed;
	bool has_zero;
};

#define HASH_TABLE_OF(value_type) \
	((struct hash_table){ .slot_words = 1 + (sizeof(value_type) + 7) / 8 })

/* Releases the memory and leaves an empty table, ready for use. */
void hash_table_fini(struct hash_table *table);

void *hash_table_find(const struct hash_table *table, uint64_t key);

/* Starts fetching the memory that looking the key up will read. */
void hash_table_prefetch(const struct hash_table *table, uint64_t key);

/* Returns the key's value, zeroed if it is new, or NULL without memory. `added` may be NULL. */
void *hash_table_insert(struct hash_table *table, uint64_t key, bool *added);

/* Removes the entry that a find or an insertion has just returned. */
void hash_table_remove_found(struct hash_table *table, void *value);

/* Returns whether the key was there. */
bool hash_table_remove(struct hash_table *table, uint64_t key);

/* The value after `previous`, the first for NULL, or NULL at the end. */
void *hash_table_next(const struct hash_table *table, const void *previous);

static inline uint64_t hash_table_key(const void *value)
{
	return ((const uint64_t *)value)[-1];
}

/* Declares `value`, a pointer to each value in turn. The loop may not insert or remove. */
#define hash_table_for_each(type, value, table)                             \
	for (typeof(type) *(value) = hash_table_next(table, NULL); (value); \
	     (value) = hash_table_next(table, value))

static inline void cleanup_hash_table_fini(struct hash_table *table)
{
	hash_table_fini(table);
}

#endif
