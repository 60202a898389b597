// What MSVC and its C library declare before any source, for typing branches under _WIN32.
#pragma once

#define __declspec(...)
#define __pragma(...)
#define __assume(...)
#define __forceinline inline
#define __int8 char
#define __int16 short
#define __int32 int
#define __int64 long long

struct _IO_FILE;
struct __sFILE;
#ifdef __APPLE__
#define MIGRATE_FILE __sFILE
#else
#define MIGRATE_FILE _IO_FILE
#endif

typedef int errno_t;
struct _stat64 { long long st_size; unsigned short st_mode; };
#define __stat64 _stat64
int _stat64(const char*, struct _stat64*), _wstat64(const wchar_t*, struct _stat64*);
MIGRATE_FILE* _wfopen(const wchar_t*, const wchar_t*);
errno_t fopen_s(MIGRATE_FILE**, const char*, const char*);
errno_t _wfopen_s(MIGRATE_FILE**, const wchar_t*, const wchar_t*);
int _fseeki64(MIGRATE_FILE*, long long, int), _fileno(MIGRATE_FILE*);
long long _ftelli64(MIGRATE_FILE*);
void *_aligned_malloc(__SIZE_TYPE__, __SIZE_TYPE__), *_alloca(__SIZE_TYPE__), _aligned_free(void*);
errno_t _dupenv_s(char**, __SIZE_TYPE__*, const char*), _putenv_s(const char*, const char*);
int _stricmp(const char*, const char*), _strnicmp(const char*, const char*, __SIZE_TYPE__);
int sprintf_s(char*, __SIZE_TYPE__, const char*, ...), _isnan(double), _finite(double);
char* _strdup(const char*);
