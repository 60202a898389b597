// OpenMP's run-time library. GCC keeps this header in a folder of its own, and libclang has none.
#pragma once

typedef struct { void* state; } omp_lock_t;
typedef struct { void* state; } omp_nest_lock_t;
typedef enum { omp_sched_static = 1, omp_sched_dynamic, omp_sched_guided, omp_sched_auto } omp_sched_t;

extern "C" {
int omp_get_thread_num(), omp_get_num_threads(), omp_get_max_threads(), omp_get_num_procs();
int omp_in_parallel(), omp_get_dynamic(), omp_get_nested(), omp_get_level();
int omp_get_thread_limit(), omp_get_max_active_levels(), omp_get_active_level();
void omp_set_num_threads(int), omp_set_dynamic(int), omp_set_nested(int);
void omp_set_max_active_levels(int), omp_set_schedule(omp_sched_t, int);
double omp_get_wtime(), omp_get_wtick();
void omp_init_lock(omp_lock_t*), omp_destroy_lock(omp_lock_t*);
void omp_set_lock(omp_lock_t*), omp_unset_lock(omp_lock_t*);
int omp_test_lock(omp_lock_t*);
void omp_init_nest_lock(omp_nest_lock_t*), omp_destroy_nest_lock(omp_nest_lock_t*);
void omp_set_nest_lock(omp_nest_lock_t*), omp_unset_nest_lock(omp_nest_lock_t*);
}
