// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_CHUNK_H
#define MEMPROBE_STORE_CHUNK_H

/* Turns sections into compressed, checksummed chunks, and back. */

#include "store/format.h"

enum {
	CHUNK_HEADER_SIZE = 16,
	CHUNK_MAX_SIZE = 16 << 20, /* both as stored and uncompressed */
};

/* What runs on from one chunk to the next, in each direction. All zeroes is the start. */
struct packer {
	struct ZSTD_CCtx_s *zstd;
	uint64_t checksum;
};

struct unpacker {
	struct ZSTD_DCtx_s *zstd;
	uint64_t checksum;
	VECTOR(uint8_t) content;
};

size_t draft_size(const struct draft *draft);
void draft_fini(struct draft *draft);

/* Appends the draft to `out` as one chunk and empties it. Returns 0, -ENOMEM or -E2BIG. */
int packer_pack(struct packer *packer, struct draft *draft, struct buffer *out);

/* Makes the next chunk a first one, as unpacker_restart() expects it. */
void packer_restart(struct packer *packer);
void packer_fini(struct packer *packer);

/* The size of a whole chunk from its header, or 0 if no chunk is that large. */
size_t chunk_stored_size(const uint8_t header[CHUNK_HEADER_SIZE]);

/*
 * `stored` is one whole chunk. The result is valid until the next call. Returns 0, -EILSEQ for a
 * wrong checksum, -EBADMSG for wrong content under a right one, or -ENOMEM.
 */
int unpacker_unpack(struct unpacker *unpacker, struct cursor stored, struct chunk *chunk);
void unpacker_restart(struct unpacker *unpacker);
void unpacker_fini(struct unpacker *unpacker);

#endif
