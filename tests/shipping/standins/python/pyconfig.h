// As much of another platform's pyconfig.h as Python.h needs to compile.
#pragma once
#define SIZEOF_INT 4
#define SIZEOF_LONG __SIZEOF_LONG__
#define SIZEOF_LONG_LONG 8
#define SIZEOF_SIZE_T 8
#define SIZEOF_VOID_P 8
#define SIZEOF_WCHAR_T __SIZEOF_WCHAR_T__
#define ALIGNOF_LONG __SIZEOF_LONG__
#define HAVE_ERRNO_H 1
#define HAVE_SSIZE_T 1
#define HAVE_STDDEF_H 1
#define HAVE_SYS_STAT_H 1
#define HAVE_SYS_TYPES_H 1
#define HAVE_WCHAR_H 1
#ifdef _WIN32
#define MS_WINDOWS 1
#define NT_THREADS 1
#else
#define HAVE_PTHREAD_H 1
#define HAVE_UNISTD_H 1
#define _POSIX_THREADS 200112L
#endif
#include <stdio.h>
#include <sys/types.h>
