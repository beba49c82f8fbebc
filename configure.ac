# SPDX-License-Identifier: GPL-2.0-only
AC_PREREQ([2.69])
AC_INIT([memprobe], [0.1.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([.build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-ustar dist-xz no-dist-gzip -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_PROG_SED
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config's macros are missing: install pkg-config])])
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR_CFLAGS], [-Werror])])

MEMPROBE_REQUIRE([libelf], [libelf-dev])
MEMPROBE_REQUIRE([libdw >= 0.175], [libdw-dev])
MEMPROBE_REQUIRE([libtraceevent], [libtraceevent-dev])
MEMPROBE_REQUIRE([libtracefs >= 1.6], [libtracefs-dev])
MEMPROBE_REQUIRE([capstone >= 4], [libcapstone-dev])
MEMPROBE_REQUIRE([libzstd >= 1.4], [libzstd-dev])
MEMPROBE_REQUIRE([liblzma], [liblzma-dev])
MEMPROBE_REQUIRE([zlib], [zlib1g-dev])
MEMPROBE_REQUIRE([libxxhash >= 0.8], [libxxhash-dev])
MEMPROBE_REQUIRE([jansson], [libjansson-dev])
MEMPROBE_REQUIRE([inih], [libinih-dev])
MEMPROBE_REQUIRE([libprotobuf-c], [libprotobuf-c-dev])
MEMPROBE_REQUIRE([ncursesw], [libncurses-dev])
MEMPROBE_REQUIRE_LIBRARY([unistring], [uc_is_print], [unictype.h], [libunistring-dev])
MEMPROBE_REQUIRE_LIBRARY([iberty], [cplus_demangle], [libiberty/demangle.h], [libiberty-dev])
AC_CHECK_PROGS([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is missing: install protobuf-c-compiler])])
MEMPROBE_LIBPERF

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
