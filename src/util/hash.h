// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_HASH_H
#define MEMPROBE_UTIL_HASH_H

#include <stdint.h>

/* Spreads every bit of the value over the result. One-to-one, and not cryptographic. */
static inline uint64_t hash_mix(uint64_t value)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

	value = (value ^ (value >> 32)) * golden_ratio;
	value = (value ^ (value >> 29)) * golden_ratio;
	return value ^ (value >> 32);
}

/* One hash table key from two 32-bit numbers. */
static inline uint64_t hash_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

#endif
