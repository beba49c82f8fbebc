// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_BUFFER_H
#define MEMPROBE_UTIL_BUFFER_H

/*
 * Builds bytes for a cursor to read. All zeroes is empty. Running out of memory sets `failed`,
 * so one check after many appends is enough.
 */

#include <stdbool.h>
#include <stdint.h>

#include "util/vector.h"

struct buffer {
	VECTOR(uint8_t) bytes;
	bool failed;
};

void buffer_fini(struct buffer *buffer);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_u8(struct buffer *buffer, uint8_t value);
void buffer_u16(struct buffer *buffer, uint16_t value);
void buffer_u32(struct buffer *buffer, uint32_t value);
void buffer_u64(struct buffer *buffer, uint64_t value);
void buffer_varint(struct buffer *buffer, uint64_t value);

/* Appends the text and its NUL. */
void buffer_string(struct buffer *buffer, const char *text);

static inline void cleanup_buffer_fini(struct buffer *buffer)
{
	buffer_fini(buffer);
}

#endif
