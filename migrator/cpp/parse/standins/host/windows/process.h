#pragma once
int _getpid();
