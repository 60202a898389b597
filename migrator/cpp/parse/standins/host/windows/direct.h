#pragma once
int _mkdir(const char*), _rmdir(const char*), _chdir(const char*);
char* _getcwd(char*, int);
