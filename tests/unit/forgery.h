// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_TESTS_FORGERY_H
#define MEMPROBE_TESTS_FORGERY_H

/* Builds a recording with right checksums around any content, without the writer's code. */

#include <endian.h>
#include <string.h>
#include <xxhash.h>

#include "util/buffer.h"
#include "util/macros.h"

/* All zeroes is an empty file. */
struct forgery {
	struct buffer file;
	uint64_t checksum;
};

/* `compressed` is taken as it is, and `content_size` need not be true. */
static inline void forge_stored(struct forgery *forgery, const struct buffer *compressed,
				uint32_t content_size)
{
	struct buffer chunk = { 0 };

	if (!forgery->file.bytes.count)
		buffer_append(&forgery->file, "\x89memprobe\r\n\x1a\1\0\0\0", 16);
	buffer_u32(&chunk, htole32(compressed->bytes.count));
	buffer_u32(&chunk, htole32(content_size));
	buffer_append(&chunk, compressed->bytes.items, compressed->bytes.count);
	forgery->checksum = XXH64(chunk.bytes.items, chunk.bytes.count, forgery->checksum);
	buffer_u64(&forgery->file, htole64(forgery->checksum));
	buffer_append(&forgery->file, chunk.bytes.items, chunk.bytes.count);
	buffer_fini(&chunk);
}

/* Stores the content as raw zstd blocks. */
static inline void forge_chunk(struct forgery *forgery, const void *content, size_t size)
{
	const size_t block_size = 128 << 10;
	struct buffer blocks = { 0 };

	if (!forgery->file.bytes.count)
		buffer_append(&blocks, "\x28\xb5\x2f\xfd\x00\x38", 6);
	for (size_t done = 0; done < size; done += block_size) {
		size_t part = MIN(size - done, block_size);
		uint32_t header = htole32(part << 3);

		buffer_append(&blocks, &header, 3);
		buffer_append(&blocks, (const char *)content + done, part);
	}
	forge_stored(forgery, &blocks, size);
	buffer_fini(&blocks);
}

#endif
