#include "compiler.h"

#include "services.h"
#include "spawn_quietly.h"
#include "support.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { MAX_ARGUMENTS = 32 };

static const char runtime_text[] =
#include "runtime_text.inc"
    ;

/* Results must not depend on the effort, so nothing is fused and overflow wraps. */
static const char *const common_arguments[] = {
    "cc",
    "-x",
    "c",
    "-std=gnu11",
    "-w",
    "-pipe",
    "-shared",
    "-fPIC",
    "-nostartfiles",
    "-fwrapv",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-fno-stack-protector",
    "-fno-asynchronous-unwind-tables",
    "-Wl,-z,defs",
};

struct command {
    const char *arguments[MAX_ARGUMENTS];
    size_t count;
};

static void add_argument(struct command *command, const char *argument)
{
    command->arguments[command->count++] = argument;
}

static struct command command_for(enum compile_effort effort)
{
    struct command command = {0};

    for (size_t i = 0; i < PTX_COUNT(common_arguments); i++)
        add_argument(&command, common_arguments[i]);
    add_argument(&command, effort == COMPILE_OPTIMISED ? "-O1" : "-O0");
    if (effort == COMPILE_OPTIMISED)
        add_argument(&command, "-finline-limit=200");
#ifdef __x86_64__
    if (__builtin_cpu_supports("fma"))
        add_argument(&command, "-mfma");
#endif
    return command;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

static void append_cache_folder(struct text *path)
{
    const char *folder;

    if ((folder = variable("PHASESHIM_CACHE")))
        text_append(path, "%s/kernels", folder);
    else if ((folder = variable("XDG_CACHE_HOME")))
        text_append(path, "%s/phaseshim/kernels", folder);
    else if ((folder = variable("HOME")))
        text_append(path, "%s/.cache/phaseshim/kernels", folder);
    else
        ptx_stop("there is nowhere to cache kernels: set PHASESHIM_CACHE");
}

/* The key covers all that the compiler is given. The caller frees the path. */
static char *library_path(const char *source, const struct command *command)
{
    XXH64_hash_t seed = XXH3_64bits(runtime_text, sizeof runtime_text);
    struct text path = {0};

    for (size_t i = 0; i < command->count; i++)
        seed = XXH3_64bits_withSeed(command->arguments[i], strlen(command->arguments[i]), seed);

    XXH128_hash_t key = XXH3_128bits_withSeed(source, strlen(source), seed);
    append_cache_folder(&path);
    text_append(&path, "/%016" PRIx64 "%016" PRIx64 ".so", key.high64, key.low64);
    return path.characters;
}

static bool load(const char *path, struct compiled *out)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);

    if (!library)
        return false;

    const struct ptx_program *program = dlsym(library, "ptx_program");
    if (!program) {
        dlclose(library);
        return false;
    }
    if (!*program->services)
        *program->services = &ptx_services;
    *out = (struct compiled){library, program};
    return true;
}

bool compiler_find(const char *source, enum compile_effort effort, struct compiled *out)
{
    struct command command = command_for(effort);
    char *path = library_path(source, &command);
    /* A failed dlopen would leave an error for the program's next dlerror. */
    bool is_found = access(path, R_OK) == 0 && load(path, out);

    free(path);
    return is_found;
}

/* A failure shows when the file is created. */
static void make_parent_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

/* Completes the name, which ends in XXXXXX. */
static void write_source(char *path, const char *source)
{
    int descriptor = mkostemp(path, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");

    if (!file || fputs(runtime_text, file) < 0 || fputs(source, file) < 0 || fclose(file) != 0)
        ptx_stop("cannot write %s: %s. Set PHASESHIM_CACHE to a writable folder", path,
                 strerror(errno));
}

void compiler_build(const char *source, enum compile_effort effort, struct compiled *out)
{
    struct command command = command_for(effort);
    char *path = library_path(source, &command);
    struct text source_path = {0};
    struct text output_path = {0};

    make_parent_folders(path);
    text_append(&source_path, "%s.XXXXXX", path);
    write_source(source_path.characters, source);
    text_append(&output_path, "%s.new", source_path.characters);

    add_argument(&command, source_path.characters);
    add_argument(&command, "-lm");
    add_argument(&command, "-o");
    add_argument(&command, output_path.characters);
    if (!spawn_quietly(command.arguments))
        ptx_stop("cc, which must be on PATH, did not compile %s", source_path.characters);
    unlink(source_path.characters);

    /* Other processes see the whole library or none. */
    if (rename(output_path.characters, path) != 0)
        ptx_stop("cannot create %s: %s", path, strerror(errno));
    if (!load(path, out))
        ptx_stop("cannot load a compiled kernel: %s", dlerror());
    free(output_path.characters);
    free(source_path.characters);
    free(path);
}
