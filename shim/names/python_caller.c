#include "shim/names/python_caller.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/types.h>

#include "cupti/utf8.h"
#include "kernels/digest.h"
#include "shim/names/text_ids.h"
#include "shim/settings.h"

/* Code that launches on behalf of its caller. Models, as in transformers or vLLM, are not here. */
#define FRAMEWORK_FILES                                                                            \
    "*-packages/torch/*|*-packages/triton/*|*-packages/tinygrad/*|*-packages/cupy/*|"              \
    "*-packages/cuda/*|*-packages/jax/*|*-packages/numba/*|*/phaseshim/_*.py|<frozen *|<shim>"

enum { NONE = -1, OBJECT_TYPE = 8, TYPE_BASIC_SIZE = 32, CACHED_PLACES = 4096, DEEPEST = 200 };

/* Offsets in CPython's structs on x86-64, which a minor version does not change. */
static const struct layout {
    const char *version;
    int code_size;     /* from 3.11 on, the instructions follow */
    int thread_frame;  /* or its C frame */
    int c_frame_frame; /* NONE where there is no C frame */
    int frame_previous;
    int frame_code;
    int frame_instruction; /* its address */
    int frame_index;       /* else its number */
    int code_file;
    int code_name;
} layouts[] = {
    {"3.10.", 176, 24, NONE, 24, 32, NONE, 96, 104, 112},
    {"3.11.", 184, 56, 8, 48, 32, 56, NONE, 112, 128},
    {"3.12.", 192, 56, 0, 8, 0, 56, NONE, 112, 128},
    {"3.13.", 200, 72, NONE, 8, 0, 56, NONE, 112, 128},
    {"3.14.", 208, 72, NONE, 8, 0, 56, NONE, 112, 128},
};

static const struct layout *layout;

static struct {
    int (*Py_IsInitialized)(void);
    const char *(*Py_GetVersion)(void);
    void *(*PyGILState_GetThisThreadState)(void);
    int (*PyCode_Addr2Line)(const void *code, int offset);
    ssize_t (*PyUnicode_GetLength)(const void *text);
    uint32_t (*PyUnicode_ReadChar)(const void *text, ssize_t index);
    const void *PyCode_Type;
} python;

/* A code object may be freed and its address reused, but hardly with both its names. */
struct python_place {
    const char *code;
    const char *file;
    const char *name;
    int64_t offset;
};

static struct known_place {
    struct python_place place;
    uint32_t source; /* 0 in a framework */
} known_places[CACHED_PLACES];

static const char *pointer_at(const char *object, int offset)
{
    const char *pointer;

    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer;
}

void python_caller_start(void)
{
#define FIND(name) (python.name = dlsym(RTLD_DEFAULT, #name))
    bool found = FIND(Py_IsInitialized) && FIND(Py_GetVersion) &&
                 FIND(PyGILState_GetThisThreadState) && FIND(PyCode_Addr2Line) &&
                 FIND(PyUnicode_GetLength) && FIND(PyUnicode_ReadChar) && FIND(PyCode_Type);
#undef FIND

    if (!found)
        dlerror();
    /* The size tells a free-threaded or otherwise unusual build from the ordinary one. */
    for (size_t i = 0; found && i < sizeof layouts / sizeof *layouts; i++)
        if (strncmp(python.Py_GetVersion(), layouts[i].version, strlen(layouts[i].version)) == 0 &&
            (intptr_t)pointer_at(python.PyCode_Type, TYPE_BASIC_SIZE) == layouts[i].code_size)
            layout = &layouts[i];
}

struct python_text {
    char text[1024];
};

static void read_text(const char *object, struct python_text *out)
{
    ssize_t length = python.PyUnicode_GetLength(object);
    char *end = out->text;

    for (ssize_t i = 0; i < length && end + UTF8_LONGEST < out->text + sizeof out->text; i++)
        end = utf8_put(end, python.PyUnicode_ReadChar(object, i));
    *end = '\0';
}

static bool is_framework(const char *file)
{
    bool standard = strstr(file, "/lib/python3.") && !strstr(file, "-packages/");

    return standard || globs_match(FRAMEWORK_FILES, file);
}

static uint32_t describe(struct python_place place, bool even_in_framework)
{
    struct python_text file;
    struct python_text name;

    read_text(place.file, &file);
    if (!even_in_framework && is_framework(file.text))
        return 0;
    read_text(place.name, &name);
    int line = python.PyCode_Addr2Line(place.code, (int)place.offset);

    return source_id(file.text, line > 0 ? (uint32_t)line : 0, name.text);
}

/* False for a frame that the interpreter keeps for itself. */
static bool find_place(const char *frame, struct python_place *place)
{
    enum { TAG_BITS = 3, INSTRUCTION_BYTES = 2 };
    const char *code =
        (const char *)((uintptr_t)pointer_at(frame, layout->frame_code) & ~(uintptr_t)TAG_BITS);
    int index = 0;

    if (!code || pointer_at(code, OBJECT_TYPE) != python.PyCode_Type)
        return false;
    if (layout->frame_index != NONE)
        memcpy(&index, frame + layout->frame_index, sizeof index);
    *place = (struct python_place){
        code,
        pointer_at(code, layout->code_file),
        pointer_at(code, layout->code_name),
        layout->frame_index != NONE
            ? (int64_t)index * INSTRUCTION_BYTES
            : pointer_at(frame, layout->frame_instruction) - (code + layout->code_size),
    };
    return true;
}

static uint32_t source_of(struct python_place place)
{
    struct known_place *known =
        &known_places[(position_key((uintptr_t)place.code + (uint64_t)place.offset) >> 32) %
                      CACHED_PLACES];

    if (memcmp(&known->place, &place, sizeof place) != 0)
        *known = (struct known_place){place, describe(place, false)};
    return known->source;
}

static const char *innermost_frame(void)
{
    const char *thread =
        layout && python.Py_IsInitialized() ? python.PyGILState_GetThisThreadState() : NULL;
    const char *frame = thread ? pointer_at(thread, layout->thread_frame) : NULL;

    return frame && layout->c_frame_frame != NONE ? pointer_at(frame, layout->c_frame_frame)
                                                  : frame;
}

uint32_t python_caller(void)
{
    struct python_place innermost = {0};
    struct python_place place;
    int depth = 0;

    for (const char *frame = innermost_frame(); frame && depth++ < DEEPEST;
         frame = pointer_at(frame, layout->frame_previous)) {
        if (!find_place(frame, &place))
            continue;
        uint32_t source = source_of(place);

        if (source)
            return source;
        innermost = innermost.code ? innermost : place;
    }
    return innermost.code ? describe(innermost, true) : 0;
}

bool python_is_inside(const char *glob)
{
    struct python_place place;
    struct python_text file;
    const char *last_file = NULL;
    int depth = 0;

    for (const char *frame = innermost_frame(); frame && depth++ < DEEPEST;
         frame = pointer_at(frame, layout->frame_previous)) {
        if (!find_place(frame, &place) || place.file == last_file)
            continue;
        read_text(last_file = place.file, &file);
        if (globs_match(glob, file.text))
            return true;
    }
    return false;
}
