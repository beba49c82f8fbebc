// SPDX-License-Identifier: GPL-2.0-only
#include "store/chunk.h"

#include <endian.h>
#include <xxhash.h>
#include <zstd.h>

#include "util/cleanup.h"

enum {
	COMPRESSION_LEVEL = 3,
	WINDOW_MAX_LOG = 24,
	/* From this size on, a section repays a zstd block, and so entropy tables, of its own. */
	OWN_BLOCK_SIZE = 256,
};

/* Little-endian. The checksum covers all that follows it. */
struct header {
	uint64_t checksum;
	uint32_t compressed_size;
	uint32_t content_size;
};

_Static_assert(sizeof(struct header) == CHUNK_HEADER_SIZE, "the header has no padding");

/* Chained, so that a chunk that is missing, repeated or from another file shows as damage. */
static uint64_t checksum_of(const uint8_t *stored, size_t size, uint64_t previous)
{
	return XXH64(stored + sizeof(uint64_t), size - sizeof(uint64_t), previous);
}

size_t draft_size(const struct draft *draft)
{
	size_t size = 0;

	for (size_t id = 0; id < SECTION_COUNT; id++)
		size += draft->sections[id].bytes.count;
	return size;
}

void draft_fini(struct draft *draft)
{
	for (size_t id = 0; id < SECTION_COUNT; id++)
		buffer_fini(&draft->sections[id]);
}

static int compress(ZSTD_CCtx *zstd, const struct buffer *from, ZSTD_EndDirective directive,
		    struct buffer *to)
{
	ZSTD_inBuffer in = { from->bytes.items, from->bytes.count, 0 };
	size_t pending;

	if (from->failed || to->failed)
		return -ENOMEM;
	do {
		if (vector_reserve(&to->bytes, to->bytes.count + ZSTD_CStreamOutSize()))
			return -ENOMEM;

		ZSTD_outBuffer out = { to->bytes.items, to->bytes.capacity, to->bytes.count };

		pending = ZSTD_compressStream2(zstd, &out, &in, directive);
		if (ZSTD_isError(pending))
			return -ENOMEM;
		to->bytes.count = out.pos;
	} while (in.pos < in.size || (directive == ZSTD_e_flush && pending));
	return 0;
}

static int compress_draft(ZSTD_CCtx *zstd, struct draft *draft, struct buffer *out, size_t *size)
{
	for (size_t id = 0; id < SECTION_COUNT; id++) {
		CLEANUP(buffer_fini) struct buffer label = { 0 };
		struct buffer *section = &draft->sections[id];
		bool large = section->bytes.count >= OWN_BLOCK_SIZE;

		if (!section->bytes.count && !section->failed)
			continue;
		buffer_varint(&label, id);
		buffer_varint(&label, section->bytes.count);
		if (compress(zstd, &label, ZSTD_e_continue, out) ||
		    compress(zstd, section, large ? ZSTD_e_flush : ZSTD_e_continue, out))
			return -ENOMEM;
		*size += label.bytes.count + section->bytes.count;
		section->bytes.count = 0;
	}
	return compress(zstd, &(struct buffer){ 0 }, ZSTD_e_flush, out);
}

int packer_pack(struct packer *packer, struct draft *draft, struct buffer *out)
{
	size_t start = out->bytes.count, content_size = 0;
	struct header header = { 0 };

	if (!packer->zstd) {
		packer->zstd = ZSTD_createCCtx();
		if (!packer->zstd)
			return -ENOMEM;
		ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	}
	buffer_append(out, &header, sizeof(header));
	if (compress_draft(packer->zstd, draft, out, &content_size))
		return -ENOMEM;

	uint8_t *stored = out->bytes.items + start;
	size_t size = out->bytes.count - start;

	if (size > CHUNK_MAX_SIZE || content_size > CHUNK_MAX_SIZE)
		return -E2BIG;
	header.compressed_size = htole32(size - sizeof(header));
	header.content_size = htole32(content_size);
	memcpy(stored, &header, sizeof(header));
	packer->checksum = checksum_of(stored, size, packer->checksum);
	header.checksum = htole64(packer->checksum);
	memcpy(stored, &header, sizeof(header));
	return 0;
}

void packer_restart(struct packer *packer)
{
	if (packer->zstd)
		ZSTD_CCtx_reset(packer->zstd, ZSTD_reset_session_only);
	packer->checksum = 0;
}

void packer_fini(struct packer *packer)
{
	ZSTD_freeCCtx(packer->zstd);
	*packer = (struct packer){ 0 };
}

size_t chunk_stored_size(const uint8_t header[CHUNK_HEADER_SIZE])
{
	struct header fields;

	memcpy(&fields, header, sizeof(fields));

	uint64_t size = (uint64_t)le32toh(fields.compressed_size) + sizeof(fields);

	return size <= CHUNK_MAX_SIZE ? size : 0;
}

static bool chunk_parse(struct chunk *chunk, struct cursor content)
{
	*chunk = (struct chunk){ 0 };
	while (content.left) {
		struct cursor section;
		uint64_t id, size;

		if (!cursor_varint(&content, &id) || !cursor_varint(&content, &size) ||
		    !cursor_bytes(&content, size, &section))
			return false;
		if (id >= SECTION_COUNT)
			continue;
		if (chunk->sections[id].at)
			return false;
		chunk->sections[id] = section;
	}
	return true;
}

static int decompress(struct unpacker *unpacker, struct cursor compressed, size_t size)
{
	if (!unpacker->zstd) {
		unpacker->zstd = ZSTD_createDCtx();
		if (!unpacker->zstd)
			return -ENOMEM;
		ZSTD_DCtx_setParameter(unpacker->zstd, ZSTD_d_windowLogMax, WINDOW_MAX_LOG);
	}
	/* The spare byte shows content that is longer than stated. */
	if (vector_reserve(&unpacker->content, size + 1))
		return -ENOMEM;

	ZSTD_inBuffer in = { compressed.at, compressed.left, 0 };
	ZSTD_outBuffer out = { unpacker->content.items, size + 1, 0 };

	while (in.pos < in.size && out.pos < out.size)
		if (ZSTD_isError(ZSTD_decompressStream(unpacker->zstd, &out, &in)))
			return -EBADMSG;
	return out.pos == size ? 0 : -EBADMSG;
}

int unpacker_unpack(struct unpacker *unpacker, struct cursor stored, struct chunk *chunk)
{
	struct cursor compressed = stored;
	struct header header;

	if (!cursor_copy(&compressed, &header, sizeof(header)))
		return -EILSEQ;
	unpacker->checksum = checksum_of(stored.at, stored.left, unpacker->checksum);
	if (unpacker->checksum != le64toh(header.checksum))
		return -EILSEQ;

	size_t size = le32toh(header.content_size);
	int result = size <= CHUNK_MAX_SIZE ? decompress(unpacker, compressed, size) : -EBADMSG;

	if (result)
		return result;
	return chunk_parse(chunk, cursor_over(unpacker->content.items, size)) ? 0 : -EBADMSG;
}

void unpacker_restart(struct unpacker *unpacker)
{
	if (unpacker->zstd)
		ZSTD_DCtx_reset(unpacker->zstd, ZSTD_reset_session_only);
	unpacker->checksum = 0;
}

void unpacker_fini(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->zstd);
	vector_fini(&unpacker->content);
	*unpacker = (struct unpacker){ 0 };
}
