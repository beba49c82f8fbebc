// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_CURSOR_H
#define MEMPROBE_UTIL_CURSOR_H

/*
 * Reads bytes that may be short or damaged. Each call returns false rather than pass the end.
 * Fixed-size numbers are in this machine's byte order.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	size_t left;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ bytes, size };
}

static inline bool cursor_skip(struct cursor *cur, uint64_t size)
{
	if (size > cur->left)
		return false;
	if (size)
		cur->at += size;
	cur->left -= size;
	return true;
}

/* Points `part` at the next `size` bytes. */
static inline bool cursor_bytes(struct cursor *cur, uint64_t size, struct cursor *part)
{
	struct cursor taken = cursor_over(cur->at, size);

	if (!cursor_skip(cur, size))
		return false;
	*part = taken;
	return true;
}

static inline bool cursor_copy(struct cursor *cur, void *to, size_t size)
{
	if (size > cur->left)
		return false;
	if (size)
		memcpy(to, cur->at, size);
	return cursor_skip(cur, size);
}

static inline bool cursor_u8(struct cursor *cur, uint8_t *value)
{
	return cursor_copy(cur, value, sizeof(*value));
}

static inline bool cursor_u16(struct cursor *cur, uint16_t *value)
{
	return cursor_copy(cur, value, sizeof(*value));
}

static inline bool cursor_u32(struct cursor *cur, uint32_t *value)
{
	return cursor_copy(cur, value, sizeof(*value));
}

static inline bool cursor_u64(struct cursor *cur, uint64_t *value)
{
	return cursor_copy(cur, value, sizeof(*value));
}

/* Unsigned LEB128. */
static inline bool cursor_varint(struct cursor *cur, uint64_t *value)
{
	uint64_t sum = 0;
	uint8_t byte;

	for (unsigned int shift = 0; shift < 64 && cursor_u8(cur, &byte); shift += 7) {
		sum |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80) {
			*value = sum;
			return true;
		}
	}
	return false;
}

/* Points `text` at a NUL-terminated string and steps past it. */
static inline bool cursor_string(struct cursor *cur, const char **text)
{
	const uint8_t *end = cur->left ? memchr(cur->at, '\0', cur->left) : NULL;

	*text = (const char *)cur->at;
	return end && cursor_skip(cur, end - cur->at + 1);
}

#endif
