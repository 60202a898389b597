// The part of the Windows API that extensions tend to call.
#pragma once

#define WINAPI
#define CALLBACK
#define APIENTRY
#define TRUE 1
#define FALSE 0
#define MAX_PATH 260
#define INFINITE 0xFFFFFFFFu
#define INVALID_HANDLE_VALUE ((HANDLE)-1)

typedef int BOOL, INT, LONG, HRESULT;
typedef unsigned char BYTE;
typedef unsigned short WORD;
typedef unsigned int DWORD, UINT, ULONG, *LPDWORD;
typedef long long LONGLONG, LONG64, SSIZE_T;
typedef unsigned long long ULONGLONG, DWORD64, DWORD_PTR, ULONG_PTR;
typedef __SIZE_TYPE__ SIZE_T;
typedef char CHAR, TCHAR, *LPSTR;
typedef wchar_t WCHAR, *LPWSTR;
typedef const char* LPCSTR;
typedef const wchar_t* LPCWSTR;
typedef void *HANDLE, *HMODULE, *HINSTANCE, *LPVOID, *PVOID, (*FARPROC)();
union LARGE_INTEGER { LONGLONG QuadPart; };
struct SYSTEM_INFO { DWORD dwPageSize, dwNumberOfProcessors, dwAllocationGranularity; };
struct MEMORYSTATUSEX { DWORD dwLength; ULONGLONG ullTotalPhys, ullAvailPhys; };

enum { CP_ACP, CP_UTF8, MEM_COMMIT, MEM_RESERVE, MEM_RELEASE, PAGE_READONLY, PAGE_READWRITE };

DWORD GetCurrentProcessId(), GetCurrentThreadId(), GetLastError(), GetTickCount();
DWORD GetCurrentProcessorNumber(), WaitForSingleObject(HANDLE, DWORD);
DWORD GetEnvironmentVariableA(LPCSTR, LPSTR, DWORD), GetTempPathA(DWORD, LPSTR);
ULONGLONG GetTickCount64();
HANDLE GetCurrentProcess(), GetCurrentThread();
void Sleep(DWORD), GetSystemInfo(SYSTEM_INFO*), OutputDebugStringA(LPCSTR);
BOOL QueryPerformanceCounter(LARGE_INTEGER*), QueryPerformanceFrequency(LARGE_INTEGER*);
BOOL CloseHandle(HANDLE), FreeLibrary(HMODULE), GlobalMemoryStatusEx(MEMORYSTATUSEX*);
BOOL SwitchToThread(), IsDebuggerPresent(), VirtualFree(LPVOID, SIZE_T, DWORD);
LPVOID VirtualAlloc(LPVOID, SIZE_T, DWORD, DWORD);
HMODULE LoadLibrary(LPCSTR), LoadLibraryA(LPCSTR), LoadLibraryW(LPCWSTR), GetModuleHandleA(LPCSTR);
FARPROC GetProcAddress(HMODULE, LPCSTR);
int MultiByteToWideChar(UINT, DWORD, LPCSTR, int, LPWSTR, int);
int WideCharToMultiByte(UINT, DWORD, LPCWSTR, int, LPSTR, int, LPCSTR, BOOL*);
LONG InterlockedIncrement(volatile LONG*), InterlockedExchangeAdd(volatile LONG*, LONG);
