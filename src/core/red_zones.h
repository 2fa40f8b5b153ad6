/* AddressSanitizer sees a block of scratch as one array. So where it runs, the arrays in a block
 * get gaps, and all that is not an array is poisoned. */
#pragma once

#if defined(__SANITIZE_ADDRESS__)
#define SHOAL_HAS_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SHOAL_HAS_ASAN
#endif
#endif

#ifdef SHOAL_HAS_ASAN
#include <sanitizer/asan_interface.h>

enum { RED_ZONE_BYTES = 64 };
#define poison_bytes(memory, bytes) __asan_poison_memory_region(memory, bytes)
#define unpoison_bytes(memory, bytes) __asan_unpoison_memory_region(memory, bytes)
#else
enum { RED_ZONE_BYTES = 0 };
#define poison_bytes(memory, bytes) ((void)(memory), (void)(bytes))
#define unpoison_bytes(memory, bytes) ((void)(memory), (void)(bytes))
#endif
