#include "shim/images.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "shim/driver.h"
#include "shim/held_image.h"
#include "shim/range_map.h"
#include "shim/recorder.h"
#include "shim/settings.h"

struct source {
    const void *handle; /* of a module or library */
    CUcontext context;  /* a module's */
    struct held_image *image;
    LIST_ENTRY(source) links;
};

struct tie {
    struct range handle;
    const struct source *source;
    CUcontext context; /* that the handle goes with, if any */
    bool used;
};

/* A library's kernel that has been put in a graph. */
struct used_kernel {
    CUkernel handle;
    const struct source *source;
    LIST_ENTRY(used_kernel) links;
    char symbol[];
};

/* These need the recorder's lock. */
static LIST_HEAD(, source) sources;
static LIST_HEAD(, used_kernel) used_kernels;
static struct range_map ties;

static pthread_once_t prepared = PTHREAD_ONCE_INIT;
static unsigned common_sm;
static char *cache_folder;

static bool is_on(void)
{
    return settings.signatures && recorder_is_running();
}

static void tie(const void *handle, const struct source *source, CUcontext context)
{
    struct tie *item = source ? malloc(sizeof *item) : NULL;

    free(range_map_take(&ties, (uintptr_t)handle, 1));
    if (item) {
        *item = (struct tie){handle_range(handle), source, context, false};
        range_map_put(&ties, item);
    }
}

static const struct source *source_of(const void *handle)
{
    const struct tie *found = range_map_find(&ties, (uintptr_t)handle, 1);

    return found ? found->source : NULL;
}

static void note_load(const void *handle, CUcontext context, struct load load)
{
    struct held_image *image = load.path ? held_image_from_file(load.path)
                                         : held_image_from_memory(load.address, load.preserved);
    struct source *source = image ? malloc(sizeof *source) : NULL;

    recorder_lock();
    if (source) {
        *source = (struct source){handle, context, image, {0}};
        LIST_INSERT_HEAD(&sources, source, links);
    }
    tie(handle, source, context);
    recorder_unlock();
    if (!source)
        held_image_release(image);
}

void images_note_module(CUmodule module, struct load load)
{
    CUcontext context;

    if (is_on() && driver.cuCtxGetCurrent(&context) == CUDA_SUCCESS)
        note_load(module, context, load);
}

void images_note_library(CUlibrary library, struct load load)
{
    if (is_on())
        note_load(library, NULL, load);
}

void images_note_kernel(CUkernel kernel, CUlibrary library)
{
    recorder_lock();
    if (source_of(kernel) != source_of(library))
        tie(kernel, source_of(library), NULL);
    recorder_unlock();
}

void images_note_in_context(const void *handle, const void *parent)
{
    CUcontext context = NULL;
    bool placed = is_on() && driver.cuCtxGetCurrent(&context) == CUDA_SUCCESS;

    recorder_lock();
    tie(handle, placed ? source_of(parent) : NULL, context);
    recorder_unlock();
}

static bool is_of_source(const void *item, const void *source)
{
    return ((const struct tie *)item)->source == source;
}

static bool is_of_context(const void *item, const void *context)
{
    return ((const struct tie *)item)->context == context;
}

/* Unlinks a source that has this handle or goes with this context, and gives its image. */
static struct held_image *take_source(const void *key)
{
    struct source *source = LIST_FIRST(&sources);

    while (source && source->handle != key && source->context != key)
        source = LIST_NEXT(source, links);
    if (!source)
        return NULL;
    for (struct used_kernel *used = LIST_FIRST(&used_kernels), *next; used; used = next) {
        next = LIST_NEXT(used, links);
        if (used->source == source) {
            LIST_REMOVE(used, links);
            free(used);
        }
    }

    struct held_image *image = source->image;

    range_map_purge(&ties, is_of_source, source);
    LIST_REMOVE(source, links);
    free(source);
    return image;
}

void images_forget(const void *source)
{
    while (source) {
        recorder_lock();
        struct held_image *image = take_source(source);
        recorder_unlock();

        if (!image)
            return;
        held_image_close(image);
        held_image_release(image);
    }
}

void images_forget_context(CUcontext context)
{
    if (!context)
        return;
    images_forget(context);
    recorder_lock();
    range_map_purge(&ties, is_of_context, context);
    recorder_unlock();
}

/* A library's kernel runs on any device. If they differ, a fatbin's code is known for none. */
static unsigned ask_common_sm(void)
{
    unsigned sm = 0;
    int count;

    if (driver.cuDeviceGetCount(&count) != CUDA_SUCCESS)
        return 0;
    for (CUdevice device = 0; device < count; device++) {
        int major;
        int minor;

        if (driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                        device) != CUDA_SUCCESS ||
            driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                        device) != CUDA_SUCCESS ||
            (sm && sm != (unsigned)(10 * major + minor)))
            return 0;
        sm = (unsigned)(10 * major + minor);
    }
    return sm;
}

static void prepare(void)
{
    common_sm = ask_common_sm();
    cache_folder = disk_cache_folder();
}

static struct held_image *image_of(const void *handle)
{
    recorder_lock();
    const struct source *source = source_of(handle);
    struct held_image *image = source ? held_image_hold(source->image) : NULL;
    recorder_unlock();
    return image;
}

static bool awaits_first_use(CUkernel handle)
{
    const struct tie *found = range_map_find(&ties, (uintptr_t)handle, 1);

    return found && !found->context && !found->used;
}

void images_note_use(CUkernel handle)
{
    const char *symbol;

    recorder_lock();
    bool first = awaits_first_use(handle);
    recorder_unlock();
    if (!first)
        return;

    CUstreamCaptureMode mode = capture_mode_relax();
    bool named = driver.cuKernelGetName(&symbol, handle) == CUDA_SUCCESS && symbol;

    capture_mode_restore(mode);
    size_t size = named ? strlen(symbol) + 1 : 0;

    recorder_lock();
    struct used_kernel *used =
        named && awaits_first_use(handle) ? malloc(sizeof *used + size) : NULL;
    if (used) {
        struct tie *found = range_map_find(&ties, (uintptr_t)handle, 1);

        found->used = true;
        *used = (struct used_kernel){handle, found->source, {0}};
        memcpy(used->symbol, symbol, size);
        LIST_INSERT_HEAD(&used_kernels, used, links);
    }
    recorder_unlock();
}

/* Libraries may have kernels of one name, and `skipped` of those are passed over. */
static CUkernel used_kernel_named(const char *symbol, unsigned skipped)
{
    recorder_lock();
    const struct used_kernel *used = LIST_FIRST(&used_kernels);

    while (used && (strcmp(used->symbol, symbol) != 0 || skipped-- > 0))
        used = LIST_NEXT(used, links);
    CUkernel kernel = used ? used->handle : NULL;
    recorder_unlock();
    return kernel;
}

/* A captured launch of a library's kernel comes back as a function that the program never saw.
 * Asking for a kernel's function loads it, so only one that is in use is asked. */
static CUkernel kernel_behind(CUfunction function, const char *symbol)
{
    for (unsigned tried = 0;; tried++) {
        CUkernel kernel = used_kernel_named(symbol, tried);
        CUfunction its_function;

        if (!kernel || (driver.cuKernelGetFunction(&its_function, kernel) == CUDA_SUCCESS &&
                        its_function == function))
            return kernel;
    }
}

static struct held_image *find_image(CUfunction handle, bool is_library_kernel, const char *symbol)
{
    struct held_image *image = image_of(handle);
    CUmodule module;

    if (is_library_kernel || image)
        return image;
    if (driver.cuFuncGetModule(&module, handle) == CUDA_SUCCESS)
        image = image_of(module);
    return image ? image : image_of(kernel_behind(handle, symbol));
}

struct question {
    const char *symbol;
    bool wants_layout;
    struct kernel_code answer;
};

static void answer(struct image *image, void *closure)
{
    struct question *question = closure;
    struct kernel_code *code = &question->answer;

    code->signature = image_signature(image, common_sm, question->symbol, cache_folder);
    if (question->wants_layout)
        code->parameters = image_layout(image, common_sm, question->symbol, &code->parameter_count);
}

struct kernel_code images_read_kernel(CUfunction handle, bool is_library_kernel, const char *symbol,
                                      bool wants_layout)
{
    struct question question = {symbol, wants_layout, {0}};
    struct held_image *image = is_on() ? find_image(handle, is_library_kernel, symbol) : NULL;

    if (image) {
        pthread_once(&prepared, prepare);
        held_image_read(image, answer, &question);
    }
    held_image_release(image);
    return question.answer;
}
