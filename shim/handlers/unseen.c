/* shim/handlers/unseen.c: calls that change memory in a way that the shim cannot describe. */
#include <stdio.h>

#include "shim/handlers/handlers.h"
#include "shim/recorder.h"

CUresult note_unseen(atomic_bool *noted, const char *name, CUresult result)
{
    char reason[160];

    if (result == CUDA_SUCCESS && !atomic_exchange(noted, true)) {
        snprintf(reason, sizeof reason, "the program calls %s, whose work is not recorded", name);
        recorder_note(gap_record(reason));
    }
    return result;
}

#define UNSEEN(handler, params, args)                                                              \
    CUresult on_##handler(const struct call *call, UNWRAP params)                                  \
    {                                                                                              \
        static atomic_bool noted;                                                                  \
        return note_unseen(&noted, #handler, REAL(call, handler)(UNWRAP args));                    \
    }
#include "shim/hooks.def"
