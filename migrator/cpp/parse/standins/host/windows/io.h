#pragma once
int _access(const char*, int), _isatty(int), _close(int), _open(const char*, int, ...);
int _read(int, void*, unsigned), _write(int, const void*, unsigned);
