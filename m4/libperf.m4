# SPDX-License-Identifier: GPL-2.0-only

# MEMPROBE_LIBPERF
# Takes the system's libperf, or finds kernel source for m4/build-libperf to build it from.
# libperf's pkg-config version never changes, so the test is for a function.
AC_DEFUN([MEMPROBE_LIBPERF], [
AC_ARG_WITH([linux-source],
	[AS_HELP_STRING([--with-linux-source=PATH],
		[build libperf from this kernel tarball or tree
		@<:@default: the system's libperf, else /usr/src/linux-source-*@:>@])])
LINUX_SOURCE=
AS_CASE([$with_linux_source], [""|yes|no], [], [/*], [LINUX_SOURCE=$with_linux_source],
	[LINUX_SOURCE=$PWD/$with_linux_source])

system_libperf=no
AS_IF([test -z "$LINUX_SOURCE"], [
	AC_CHECK_HEADER([perf/mmap.h],
		[AC_CHECK_LIB([perf], [perf_mmap__read_event], [system_libperf=yes])])
])
AS_IF([test "$system_libperf" = yes], [LIBPERF_LIBS=-lperf], [
	AC_MSG_CHECKING([for kernel source to build libperf from])
	AS_IF([test -z "$LINUX_SOURCE"], [
		LINUX_SOURCE=$(ls -d /usr/src/linux-source-*.tar.* 2>/dev/null | sort -V | tail -n 1)])
	AC_MSG_RESULT([${LINUX_SOURCE:-none}])
	AS_IF([test ! -f "$LINUX_SOURCE" && test ! -d "$LINUX_SOURCE/tools/lib/perf"],
		[AC_MSG_ERROR([libperf is missing: install libperf-devel or linux-source, or name a kernel tarball or tree with --with-linux-source])])
	LIBPERF_CFLAGS='-isystem $(top_builddir)/libperf/include'
	LIBPERF_LIBS='libperf/libperf.a'
])
AC_SUBST([LINUX_SOURCE])
AC_SUBST([LIBPERF_CFLAGS])
AC_SUBST([LIBPERF_LIBS])
AM_CONDITIONAL([BUILD_LIBPERF], [test "$system_libperf" = no])
])
