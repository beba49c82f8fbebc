// SPDX-License-Identifier: GPL-2.0-only
#include "capture/account.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/units.h"

static bool parse_id(const char *text, uint32_t *id)
{
	uint64_t number;

	if (!text || !units_parse_count(text, &number) || number >= UINT32_MAX)
		return false;
	*id = number;
	return true;
}

static void account_from_entry(struct account *account, const struct passwd *entry)
{
	*account = (struct account){ .uid = entry->pw_uid, .gid = entry->pw_gid };
	snprintf(account->name, sizeof(account->name), "%s", entry->pw_name);
}

int account_look_up(const char *user, struct account *account, struct error *err)
{
	const struct passwd *entry = getpwnam(user);
	uid_t uid;

	if (!entry && parse_id(user, &uid))
		entry = getpwuid(uid);
	if (!entry) {
		error_explain(err, EINVAL, "there is no user '%s'", user);
		return error_remedy(err, "give --user a name that 'getent passwd' lists");
	}
	account_from_entry(account, entry);
	return 0;
}

bool account_of_sudo(struct account *account)
{
	uid_t uid;

	if (geteuid() != 0 || !parse_id(getenv("SUDO_UID"), &uid) || uid == 0)
		return false;

	const struct passwd *entry = getpwuid(uid);

	*account = (struct account){ .uid = uid, .gid = uid };
	if (entry)
		account_from_entry(account, entry);
	parse_id(getenv("SUDO_GID"), &account->gid);
	return true;
}

int account_become(const struct account *account)
{
	if (account->uid == getuid() && account->uid == geteuid())
		return 0;
	if (account->name[0] ? initgroups(account->name, account->gid) : setgroups(0, NULL))
		return -1;
	if (setresgid(account->gid, account->gid, account->gid))
		return -1;
	return setresuid(account->uid, account->uid, account->uid);
}

bool program_changes_credentials(const char *program, uid_t uid, gid_t gid)
{
	struct stat status;

	return stat(program, &status) == 0 &&
	       (((status.st_mode & S_ISUID) && status.st_uid != uid) ||
		((status.st_mode & S_ISGID) && status.st_gid != gid));
}
