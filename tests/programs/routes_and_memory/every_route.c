/* Looks up each name among its arguments in every way, and prints what it gets: the route, the
 * name, the version, the flags, the result, the status and the export. The resolvers are asked at
 * every version, and a line is printed where their answer changes. It needs no GPU. */
#include "support.h"
#include "symbols.h"

#undef cuGetProcAddress
CUresult cuGetProcAddress(const char *name, void **entry, int version, cuuint64_t flags);

enum { FIRST_INVALID_FLAGS = 4, LAST_MAJOR = 14, UNTOUCHED = 99 };

struct answer {
    void *entry;
    CUresult result;
    CUdriverProcAddressQueryResult status;
};

static void ask_resolver(const char *name, bool with_status, int flags)
{
    struct answer last = {0};

    for (int step = 0; step <= LAST_MAJOR * 10; step++) {
        int version = step / 10 * 1000 + step % 10 * 10;
        struct answer answer = {(void *)abort, 0, (CUdriverProcAddressQueryResult)UNTOUCHED};

        answer.result =
            with_status ? cuGetProcAddress_v2(name, &answer.entry, version, flags, &answer.status)
                        : cuGetProcAddress(name, &answer.entry, version, flags);
        if (step == 0 || answer.entry != last.entry || answer.result != last.result ||
            answer.status != last.status)
            printf("%s %s %d %d %d %d %s\n", with_status ? "resolver-v2" : "resolver", name,
                   version, flags, answer.result, answer.status, export_at(answer.entry));
        last = answer;
    }
}

int main(int argc, char **argv)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);

    REQUIRE(driver);
    for (int i = 1; i < argc; i++) {
        /* The loader binds a linked name by the same search. */
        printf("linked %s 0 0 0 0 %s\n", argv[i], export_at(dlsym(RTLD_DEFAULT, argv[i])));
        void *entry = dlsym(driver, argv[i]);
        bool failed = dlerror() != NULL;

        printf("dlsym %s 0 0 %d 0 %s\n", argv[i], failed, export_at(entry));
        for (int flags = 0; flags <= FIRST_INVALID_FLAGS; flags++) {
            ask_resolver(argv[i], false, flags);
            ask_resolver(argv[i], true, flags);
        }
    }
    return 0;
}
