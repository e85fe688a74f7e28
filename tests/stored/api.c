/* The C API as programs were compiled against it. A change that fails here needs a new soname. */
#include <phaseshim.h>
#include <phaseshim_report.h>

#define IS(name, ...)                                                                              \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), __VA_ARGS__), #name)
#define HAS(type, member, offset, member_type)                                                     \
    IS(((type *)0)->member, member_type);                                                          \
    _Static_assert(offsetof(type, member) == (offset), #member)
#define EQUALS(constant, value) _Static_assert((constant) == (value), #constant)

typedef phaseshim_checker *checker;
typedef struct CUstream_st *stream;
typedef const char *text;

IS(phaseshim_error, text(void));
IS(phaseshim_checker_create, int(text, int, int32_t, unsigned, checker *));
IS(phaseshim_checker_destroy, void(checker));
IS(phaseshim_checker_update, int(checker, int32_t, int32_t, text, stream));
IS(phaseshim_checker_enable_assert, int(checker, stream));
IS(phaseshim_checker_reset, int(checker, stream));
IS(phaseshim_checker_read, int(checker, stream, int32_t *, int *, uint64_t *));
IS(phaseshim_checker_name_phase, int(checker, int32_t, text));
IS(phaseshim_checker_caller, text(checker, uint32_t));
IS(phaseshim_is_preloaded, int(void));
IS(phaseshim_arm, void(void));
IS(phaseshim_enter_module, void(text));
IS(phaseshim_leave_module, void(void));

EQUALS(PHASESHIM_CURRENT_DEVICE, -1);
EQUALS(PHASESHIM_RECORD_AND_CONTINUE, 1);
EQUALS(PHASESHIM_LOG_UPDATES, 2);

typedef phaseshim_report *report;

IS(phaseshim_report_error, text(void));
IS(phaseshim_report_open, int(text, report *));
IS(phaseshim_report_close, void(report));
IS(phaseshim_report_free, void(void *));
IS(phaseshim_report_select, int(report, const phaseshim_filter *, uint32_t **, size_t *));
IS(phaseshim_report_describe, int(report, uint32_t, char **));
IS(phaseshim_report_count, int(report, uint32_t, phaseshim_role, uint32_t *));
IS(phaseshim_report_tensor,
   int(report, uint32_t, phaseshim_role, uint32_t, text, phaseshim_tensor *));
IS(phaseshim_report_map, int(report, report, const phaseshim_filter *, char **));

EQUALS(PHASESHIM_FAILED, -1);
EQUALS(PHASESHIM_NOT_FOUND, -2);
EQUALS(PHASESHIM_NOT_KEPT, -3);
EQUALS(PHASESHIM_INPUT, 0);
EQUALS(PHASESHIM_OUTPUT, 1);
EQUALS(PHASESHIM_OUTPUT_BEFORE, 2);

EQUALS(sizeof(phaseshim_filter), 56);
HAS(phaseshim_filter, id, 0, text);
HAS(phaseshim_filter, step, 8, text);
HAS(phaseshim_filter, replay, 16, text);
HAS(phaseshim_filter, graph, 24, text);
HAS(phaseshim_filter, name, 32, text);
HAS(phaseshim_filter, range, 40, text);
HAS(phaseshim_filter, kind, 48, text);

EQUALS(sizeof(phaseshim_tensor), 96);
HAS(phaseshim_tensor, data, 0, void *);
HAS(phaseshim_tensor, bytes, 8, uint64_t);
HAS(phaseshim_tensor, dtype, 16, text);
HAS(phaseshim_tensor, shape, 24, uint64_t[8]);
HAS(phaseshim_tensor, rank, 88, uint32_t);
