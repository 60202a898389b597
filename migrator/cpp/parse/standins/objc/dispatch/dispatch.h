// Stand-in for libdispatch: enough to parse MPS host code. Nothing is ever linked against it.
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct dispatch_queue_s* dispatch_queue_t;
typedef struct dispatch_data_s* dispatch_data_t;
typedef struct dispatch_semaphore_s* dispatch_semaphore_t;
typedef intptr_t dispatch_once_t;
typedef void (^dispatch_block_t)(void);

#define DISPATCH_QUEUE_SERIAL nullptr
#define DISPATCH_DATA_DESTRUCTOR_DEFAULT nullptr
#define DISPATCH_TIME_FOREVER (~0ull)

extern "C" {
dispatch_queue_t dispatch_queue_create(const char* label, void* attributes);
dispatch_queue_t dispatch_get_main_queue(void);
dispatch_queue_t dispatch_get_global_queue(intptr_t priority, uintptr_t flags);
void dispatch_sync(dispatch_queue_t queue, dispatch_block_t block);
void dispatch_async(dispatch_queue_t queue, dispatch_block_t block);
void dispatch_once(dispatch_once_t* token, dispatch_block_t block);
void dispatch_retain(void* object);
void dispatch_release(void* object);
dispatch_data_t dispatch_data_create(const void* bytes, size_t size, dispatch_queue_t queue,
                                     dispatch_block_t destructor);
dispatch_semaphore_t dispatch_semaphore_create(intptr_t value);
intptr_t dispatch_semaphore_wait(dispatch_semaphore_t semaphore, uint64_t timeout);
intptr_t dispatch_semaphore_signal(dispatch_semaphore_t semaphore);
}
