// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_DRAINER_LOCK_H
#define MEMPROBE_CAPTURE_DRAINER_LOCK_H

#include <pthread.h>

/*
 * For any lock that a drainer takes. Its holder gets the drainer's priority, since a ring overflows
 * if the drainer waits while the target keeps the holder off its CPU.
 */
static inline void drainer_lock_init(pthread_mutex_t *lock)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(lock, &attr);
	pthread_mutexattr_destroy(&attr);
}

#endif
