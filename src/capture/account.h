// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_ACCOUNT_H
#define MEMPROBE_CAPTURE_ACCOUNT_H

/* The user whom a launched program runs as. */

#include <stdbool.h>
#include <sys/types.h>

#include "util/error.h"

struct account {
	uid_t uid;
	gid_t gid;
	char name[256]; /* empty where the user has no entry, and so no other groups */
};

/* A user's name or number. */
int account_look_up(const char *user, struct account *account, struct error *err);

/* The user who ran sudo. False when not root, or not under sudo. */
bool account_of_sudo(struct account *account);

/* Gives this process the account's groups and ids, for good. Returns 0, or -1 with errno set. */
int account_become(const struct account *account);

/* Whether the program is set-user-ID or set-group-ID to other ids than these. */
bool program_changes_credentials(const char *program, uid_t uid, gid_t gid);

#endif
