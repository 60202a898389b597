#pragma once
unsigned __popcnt(unsigned), __lzcnt(unsigned);
unsigned long long __popcnt64(unsigned long long), __lzcnt64(unsigned long long);
unsigned char _BitScanForward(unsigned long*, unsigned long);
unsigned char _BitScanReverse(unsigned long*, unsigned long);
unsigned char _BitScanForward64(unsigned long*, unsigned long long);
unsigned char _BitScanReverse64(unsigned long*, unsigned long long);
unsigned long long __umulh(unsigned long long, unsigned long long);
void __cpuid(int*, int), __cpuidex(int*, int, int), __debugbreak();
