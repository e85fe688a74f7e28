#include "report/gate/descendants.h"

#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "report/read/alloc.h"

struct kinship {
    pid_t pid;
    pid_t parent;
};

/* A number in /proc/PID/status; 0 if the process is gone. */
static unsigned long long status_field(pid_t pid, const char *name, int base)
{
    char *path = must_format("/proc/%d/status", (int)pid);
    FILE *file = fopen(path, "re");
    unsigned long long value = 0;
    char line[256];

    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, name, strlen(name)) == 0) {
            value = strtoull(line + strlen(name), NULL, base);
            break;
        }
    if (file)
        fclose(file);
    free(path);
    return value;
}

static bool mask_has(pid_t pid, const char *name, int number)
{
    return status_field(pid, name, 16) >> (number - 1) & 1;
}

/* Parents come before their children. The caller frees the list. */
static size_t list_descendants(pid_t root, pid_t **found)
{
    DIR *folder = opendir("/proc");
    struct kinship *all = NULL;
    size_t total = 0;
    size_t count = 0;

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

        if (pid > 0 && pid != root)
            *APPEND(all, total) = (struct kinship){pid, (pid_t)status_field(pid, "PPid:", 10)};
    }
    *found = must_alloc(total + 1, sizeof **found);
    for (size_t next = 0; next <= count; next++)
        for (size_t i = 0; i < total; i++)
            if (all[i].parent == (next ? (*found)[next - 1] : root))
                (*found)[count++] = all[i].pid;
    if (folder)
        closedir(folder);
    free(all);
    return count;
}

void descendants_signal(pid_t root, int number)
{
    pid_t *pids;
    size_t count = list_descendants(root, &pids);

    for (size_t i = 0; i < count; i++)
        kill(pids[i], number);
    free(pids);
}

void descendants_notify(pid_t root, int number)
{
    pid_t *pids;
    size_t count = list_descendants(root, &pids);
    int milliseconds_left = 1000;

    for (size_t i = 0; i < count; i++)
        if (mask_has(pids[i], "SigCgt:", number))
            kill(pids[i], number);
    for (size_t i = 0; i < count; i++)
        while (mask_has(pids[i], "ShdPnd:", number) && milliseconds_left-- > 0)
            poll(NULL, 0, 1);
    free(pids);
}
