// SPDX-License-Identifier: GPL-2.0-only
#include "util/buffer.h"

#include <string.h>

void buffer_fini(struct buffer *buffer)
{
	vector_fini(&buffer->bytes);
	buffer->failed = false;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	if (vector_reserve(&buffer->bytes, buffer->bytes.count + size)) {
		buffer->failed = true;
		return;
	}
	memcpy(buffer->bytes.items + buffer->bytes.count, bytes, size);
	buffer->bytes.count += size;
}

void buffer_u8(struct buffer *buffer, uint8_t value)
{
	if (vector_push(&buffer->bytes, value))
		buffer->failed = true;
}

void buffer_u16(struct buffer *buffer, uint16_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

void buffer_u32(struct buffer *buffer, uint32_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

void buffer_u64(struct buffer *buffer, uint64_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

void buffer_varint(struct buffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_u8(buffer, value | 0x80);
	buffer_u8(buffer, value);
}

void buffer_string(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text) + 1);
}
