/* What gdbscan needs of files that differs between POSIX and Windows. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32

#include <errno.h>
#include <string.h>
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#define next_byte _getc_nolock

static inline char *resolve_links(const char *path) {
    if (!(GetFileAttributesA(path) & FILE_ATTRIBUTE_REPARSE_POINT))
        return NULL;
    HANDLE file = CreateFileA(path, 0, 0, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    const DWORD room = GetFinalPathNameByHandleA(file, NULL, 0, 0) + 1;
    char *resolved = malloc(room);
    const DWORD length = resolved ? GetFinalPathNameByHandleA(file, resolved, room, 0) : 0;
    CloseHandle(file);
    if (length > 0 && length < room)
        return resolved;
    free(resolved);
    return NULL;
}

/* By its name, since opening a pipe would use up its one connection. */
static inline bool is_stream(const char *path) {
    static const char devices[] = "\\\\.\\";
    char full[MAX_PATH] = ""; /* which begins so for NUL and CON too */
    GetFullPathNameA(path, sizeof full, full, NULL);
    return strncmp(full, devices, strlen(devices)) == 0;
}

/* Windows's rename refuses to replace a file. */
static inline bool rename_over(const char *from, const char *to) {
    if (MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING))
        return true;
    errno = GetLastError() == ERROR_SHARING_VIOLATION ? EBUSY : EACCES;
    return false;
}

#else

#include <sys/stat.h>

#define next_byte getc_unlocked

/* The file that `path` leads to, for the caller to free, or NULL to take `path` as it is. */
static inline char *resolve_links(const char *path) {
    return realpath(path, NULL);
}

/* Whether it is something, such as a pipe, that a file must not replace. */
static inline bool is_stream(const char *path) {
    struct stat found;
    return stat(path, &found) == 0 && !S_ISREG(found.st_mode);
}

/* If it fails, errno says why. */
static inline bool rename_over(const char *from, const char *to) {
    return rename(from, to) == 0;
}

#endif
