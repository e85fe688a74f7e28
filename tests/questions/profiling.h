/* CUPTI, for the programs that ask what the runtime or the driver does. Without it they skip. */
#pragma once

#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <dlfcn.h>
#include <stdlib.h>

#define CUPTI(name) ((__typeof__(name) *)from_cupti(#name))

static inline void *from_cupti(const char *name)
{
    enum { SKIPPED = 77 };
    void *library = dlopen("libcupti.so.13", RTLD_NOW);

    if (!library)
        exit(SKIPPED);
    return dlsym(library, name);
}

static inline CUpti_SubscriberHandle subscribe(CUpti_CallbackFunc callback,
                                               CUpti_CallbackDomain domain)
{
    CUpti_SubscriberHandle subscriber;

    if (CUPTI(cuptiSubscribe)(&subscriber, callback, NULL) != CUPTI_SUCCESS ||
        CUPTI(cuptiEnableDomain)(1, subscriber, domain) != CUPTI_SUCCESS)
        exit(1);
    return subscriber;
}
