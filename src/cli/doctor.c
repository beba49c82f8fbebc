// SPDX-License-Identifier: GPL-2.0-only
/* Looks, and changes nothing: it does not even mount tracefs. */
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "cli/commands.h"
#include "elf/binary.h"
#include "elf/libcs.h"
#include "probe/ownership.h"
#include "probe/publication.h"
#include "util/kernel.h"
#include "util/macros.h"
#include "util/text.h"
#include "util/units.h"

#define INSTALL "sudo memprobe install"

enum verdict {
	FINE,
	NOTE, /* recording works, but could do better */
	PROBLEM,
};

enum {
	WANTED_DESCRIPTORS_PER_CPU = 16,
	/* The highest kernel.perf_event_paranoid that lets users sample their own programs. */
	OWN_PROCESSES_ALLOWED = 2,
};

#define WANTED_LOCKED_BYTES_PER_CPU (2 * MIB)

struct doctor {
	bool root;
	bool tracefs_open;
	long cpus;
	unsigned int problems;
};

PRINTF_LIKE(5)
static void report(struct doctor *doctor, enum verdict verdict, const char *subject,
		   const char *remedy, const char *format, ...)
{
	static const char *const labels[] = { "ok", "note", "PROBLEM" };
	char text[8192];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	printf("%-8s %-13s ", labels[verdict], subject);
	text_print(stdout, text);
	putchar('\n');
	if (remedy && verdict != FINE)
		printf("%-22s fix: %s\n", "", remedy);
	doctor->problems += verdict == PROBLEM;
}

static long read_setting(const char *path, long otherwise)
{
	CLEANUP(free) char *text = NULL;

	return file_read(path, KIB, &text, NULL) ? otherwise : strtol(text, NULL, 10);
}

static void check_kernel(struct doctor *doctor)
{
	CLEANUP(free) char *lockdown = NULL;
	struct utsname kernel = { 0 };

	uname(&kernel);
	if (kernel_is_before("5.4"))
		report(doctor, PROBLEM, "kernel", "boot Linux 5.4 or later",
		       "Linux %s cannot put several uprobes in one event", kernel.release);
	else if (access("/sys/bus/event_source/devices/uprobe", F_OK))
		report(doctor, PROBLEM, "kernel",
		       "boot a kernel built with CONFIG_UPROBE_EVENTS=y and CONFIG_PERF_EVENTS=y",
		       "Linux %s offers no uprobes", kernel.release);
	else
		report(doctor, FINE, "kernel", NULL, "Linux %s has uprobes", kernel.release);

	if (!file_read("/sys/kernel/security/lockdown", KIB, &lockdown, NULL) &&
	    strstr(lockdown, "[confidentiality]"))
		report(doctor, PROBLEM, "kernel", "boot with lockdown=integrity",
		       "lockdown forbids tracing");
}

static void check_tracefs(struct doctor *doctor)
{
	const char *folder = tracing_folder();
	struct error err;

	if (!folder)
		report(doctor, NOTE, "tracefs", "sudo mount -t tracefs nodev /sys/kernel/tracing",
		       "not mounted; install and record mount it when run as root");
	else if ((doctor->tracefs_open = !tracing_prepare(&err)))
		report(doctor, FINE, "tracefs", NULL, "mounted at %s", folder);
	else if (doctor->root)
		report(doctor, PROBLEM, "tracefs", err.remedy, "%s", err.message);
	else
		report(doctor, FINE, "tracefs", NULL, "mounted at %s, and closed to this user",
		       folder);
}

static void check_privileges(struct doctor *doctor)
{
	long paranoid = read_setting("/proc/sys/kernel/perf_event_paranoid", OWN_PROCESSES_ALLOWED);
	bool allowed = paranoid <= OWN_PROCESSES_ALLOWED;

	report(doctor,
	       allowed	      ? FINE
	       : doctor->root ? NOTE
			      : PROBLEM,
	       "privileges", "sudo sysctl kernel.perf_event_paranoid=2",
	       "%s; perf_event_paranoid is %ld, so %s", doctor->root ? "root" : "not root",
	       paranoid, allowed ? "users may record their own programs" : "only root may record");
}

static void check_limits(struct doctor *doctor)
{
	uint64_t wanted = WANTED_LOCKED_BYTES_PER_CPU * doctor->cpus;
	struct rlimit locked = { 0 }, files = { 0 };
	char remedy[128];

	getrlimit(RLIMIT_MEMLOCK, &locked);
	getrlimit(RLIMIT_NOFILE, &files);
	if (doctor->root || locked.rlim_max == RLIM_INFINITY) {
		report(doctor, FINE, "limits", NULL, "locked memory is not limited");
	} else {
		uint64_t allowed =
			locked.rlim_max + read_setting("/proc/sys/kernel/perf_event_mlock_kb", 0) *
						  KIB * doctor->cpus;

		snprintf(remedy, sizeof(remedy), "sudo prlimit --pid $$ --memlock=%ju",
			 (uintmax_t)wanted * 4);
		report(doctor, allowed >= wanted ? FINE : NOTE, "limits", remedy,
		       "%s of locked memory for the rings of %ld CPUs%s", units_bytes(allowed).text,
		       doctor->cpus, allowed >= wanted ? "" : ": a busy program may lose events");
	}
	wanted = WANTED_DESCRIPTORS_PER_CPU * doctor->cpus + 64;
	snprintf(remedy, sizeof(remedy), "sudo prlimit --pid $$ --nofile=%ju",
		 (uintmax_t)MAX(wanted, 65536));
	report(doctor, files.rlim_max >= wanted ? FINE : PROBLEM, "limits", remedy,
	       "up to %s open files", units_count(files.rlim_max).text);
}

static void check_debug_information(struct doctor *doctor, const struct libc *libc)
{
	CLEANUP(binary_close) struct binary *binary = NULL;
	bool found = !binary_open(libc->fd, libc->path, &(struct debug_search){ 0 }, &binary) &&
		     binary_dwarf(binary);

	report(doctor, found ? FINE : NOTE, "debug info",
	       "sudo apt install libc6-dbg, or: sudo dnf debuginfo-install glibc",
	       found ? "found for %s"
		     : "none for %s, so frames inside it lack lines and some names",
	       libc->path);
}

static void check_libcs(struct doctor *doctor, struct libcs *libcs)
{
	struct error err;

	if (libcs_discover(libcs, NULL, &err))
		report(doctor, PROBLEM, "libc", NULL, "%s", err.message);
	else if (!libcs->list.count)
		report(doctor, NOTE, "libc", INSTALL " --lib FILE", "found no libc.so.6");
	vector_for_each(libc, &libcs->list) {
		report(doctor, FINE, "libc", NULL, "%s %s%s",
		       libc->arch ? libc->arch->name : "unknown", libc->path,
		       libc->runnable ? "" : ", which this kernel cannot run");
	}
	vector_for_each(libc, &libcs->list) {
		if (libc->arch == arch_host())
			check_debug_information(doctor, libc);
	}
}

static bool covers(const struct publication *publication, const struct libc *libc)
{
	vector_for_each(file, &publication->files) {
		if (file_id_equal(file->version.id, libc->id))
			return true;
	}
	return false;
}

static int check_qt_events(const struct publication *publication, struct error *err)
{
	vector_for_each(uprobe, &publication->qt_events.list) {
		struct probe_event event = { 0 };
		int missing = probe_event_look_up(uprobe->group, uprobe->event, &event, err);

		free(event.format);
		if (missing)
			return publication_stale(err, "%s:%s was removed", uprobe->group,
						 uprobe->event);
	}
	return 0;
}

static void check_installation(struct doctor *doctor, const struct libcs *libcs)
{
	CLEANUP(publication_fini) struct publication publication = { 0 };
	struct error err;
	int result = publication_read(&publication, &err);

	if (result == -ENOENT) {
		report(doctor, doctor->root ? NOTE : PROBLEM, "installation", INSTALL,
		       "no probes are installed, so only root can record");
	} else if (result || publication_check_files(&publication, &err) ||
		   publication_check_events(&publication, &err) ||
		   (doctor->tracefs_open && check_qt_events(&publication, &err))) {
		report(doctor, PROBLEM, "installation", INSTALL, "%s", err.message);
	} else {
		report(doctor, FINE, "installation", NULL, "%zu probes, up to date",
		       publication.qt_events.list.count);
		vector_for_each(libc, &libcs->list) {
			if (libc->runnable && !covers(&publication, libc))
				report(doctor, NOTE, "installation", INSTALL, "%s has no probes",
				       libc->path);
		}
	}

	int orphans = doctor->tracefs_open ? ownership_sweep(false, &err) : 0;

	if (orphans > 0)
		report(doctor, NOTE, "installation", "sudo memprobe record -o /dev/null true",
		       "killed recorders left %d idle events, which the next one removes", orphans);
}

static int run(int argc, char **argv)
{
	struct doctor doctor = { .root = geteuid() == 0, .cpus = sysconf(_SC_NPROCESSORS_ONLN) };
	CLEANUP(libcs_fini) struct libcs libcs = { 0 };
	int status = cli_expect_no_options(&command_doctor, argc, argv);

	if (status >= 0)
		return status;
	check_kernel(&doctor);
	check_tracefs(&doctor);
	check_privileges(&doctor);
	check_limits(&doctor);
	check_libcs(&doctor, &libcs);
	check_installation(&doctor, &libcs);
	if (!doctor.problems) {
		puts("\nThis user can record.");
		return STATUS_OK;
	}
	printf("\n%u problem%s.\n", doctor.problems, doctor.problems == 1 ? "" : "s");
	return STATUS_FAILED;
}

const struct command command_doctor = {
	.name = "doctor",
	.summary = "check that this machine and user can record, and say how to mend it",
	.help = "usage: memprobe doctor\n"
		"\n"
		"Checks the kernel, tracefs, privileges, limits, libcs, debug information and the\n"
		"installation. Changes nothing. Exits 1 if it finds a problem.\n",
	.run = run,
};
