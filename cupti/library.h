/* cupti/library.h: the entries of libcupti that are used, all of which exist in 12.0. */
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>
#include <stdbool.h>

#define CUPTI_CALLS(X)                                                                             \
    X(cuptiActivityDisable)                                                                        \
    X(cuptiActivityEnable)                                                                         \
    X(cuptiActivityFlushAll)                                                                       \
    X(cuptiActivityGetNextRecord)                                                                  \
    X(cuptiActivityGetNumDroppedRecords)                                                           \
    X(cuptiActivityRegisterCallbacks)                                                              \
    X(cuptiEnableCallback)                                                                         \
    X(cuptiGetCallbackName)                                                                        \
    X(cuptiGetGraphNodeId)                                                                         \
    X(cuptiGetResultString)                                                                        \
    X(cuptiGetTimestamp)                                                                           \
    X(cuptiGetVersion)                                                                             \
    X(cuptiSubscribe)                                                                              \
    X(cuptiUnsubscribe)

struct cupti_library {
    bool is_open;
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define DECLARE_CALL(name) __typeof__(name) *name;
    CUPTI_CALLS(DECLARE_CALL)
#undef DECLARE_CALL
};

extern struct cupti_library libcupti;
