/* Makes a folder behave as macOS's file system does, for every program that preloads this library.
 *
 * Beneath $IGNORE_SPELLING_IN, a name finds the file that has it in another letter case, or with "é" in its other
 * Unicode form. A new file keeps the spelling that it is given.
 */
#define _GNU_SOURCE
#include <ctype.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

/* The headers that have these would also declare the functions that are replaced below. */
long syscall(long, ...);
#define CURRENT_FOLDER -100
#define NEXT(name) ((long (*)(const void *, ...))dlsym(RTLD_NEXT, #name))

static void fold(const char *name, char *folded) {
    while (*name) {
        int composed = !strncmp(name, "\xc3\xa9", 2) || !strncmp(name, "\xc3\x89", 2);
        if (composed) folded = stpcpy(folded, "e\xcc\x81"), name += 2;
        else *folded++ = tolower((unsigned char)*name++);
    }
    *folded = 0;
}

/* Append to `folder`, which ends in a slash, the name under which it lists `name`. */
static void append_as_listed(char *folder, const char *name) {
    char wanted[2 * PATH_MAX], each[2 * NAME_MAX + 1], *end = folder + strlen(folder);
    strcpy(end, name);
    if (!syscall(SYS_faccessat, CURRENT_FOLDER, folder, 0)) return;
    *end = 0;
    DIR *listing = (DIR *)NEXT(opendir)(folder);
    strcpy(end, name);
    fold(name, wanted);
    for (struct dirent *entry; listing && (entry = readdir(listing));)
        if (fold(entry->d_name, each), !strcmp(each, wanted)) strcpy(end, entry->d_name);
    if (listing) closedir(listing);
}

static const char *find(const char *path, char *found) {
    char whole[2 * PATH_MAX] = "", *rest, *top = getenv("IGNORE_SPELLING_IN");
    if (!top || !path || !*path || strlen(path) > PATH_MAX / 2) return path;
    if (*path != '/') syscall(SYS_getcwd, whole, PATH_MAX), strcat(whole, "/");
    if (strncmp(strcat(whole, path), top, strlen(top))) return path;
    int before = errno;
    strcpy(found, top);
    for (char *name = strtok_r(whole + strlen(top), "/", &rest); name; name = strtok_r(0, "/", &rest))
        append_as_listed(strcat(found, "/"), name);
    if (path[strlen(path) - 1] == '/') strcat(found, "/");
    errno = before;
    return found;
}

#define FOUND(path) find(path, (char[2 * PATH_MAX]){0})
/* Each replaces a function by where its path stands among the arguments, of which none has more than four. */
#define FIRST(name) long name(const char *a, long b, long c) { return NEXT(name)(FOUND(a), b, c); }
#define SECOND(name) long name(long a, const char *b, long c) { return NEXT(name)((void *)a, FOUND(b), c); }
#define BOTH(name) long name(const char *a, const char *b) { return NEXT(name)(FOUND(a), FOUND(b)); }
#define AT(name) \
    long name(int a, const char *b, long c, long d) { return NEXT(name)((void *)(long)a, a == CURRENT_FOLDER ? FOUND(b) : b, c, d); }

FIRST(open) FIRST(open64) FIRST(__open_2) FIRST(__open64_2) FIRST(fopen) FIRST(fopen64) FIRST(access) FIRST(chdir)
FIRST(stat) FIRST(stat64) FIRST(lstat) FIRST(lstat64) FIRST(readlink) FIRST(chmod) FIRST(mkdir) FIRST(rmdir)
FIRST(unlink) SECOND(__xstat) SECOND(__xstat64) SECOND(__lxstat) SECOND(__lxstat64) BOTH(rename) BOTH(link)
AT(openat) AT(openat64) AT(fstatat) AT(fstatat64) AT(unlinkat) AT(utimensat)

DIR *opendir(const char *path) { return (DIR *)NEXT(opendir)(FOUND(path)); }
