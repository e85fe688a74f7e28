#include "report/inspect/request.h"

#include <getopt.h>

#include "report/read/alloc.h"

#define FILTERS                                                                                    \
    "  --step N       in this step. Numbers count from 1; 7-9 and 7- are spans\n"                  \
    "  --replay N     inside this graph launch\n"                                                  \
    "  --graph N      inside any launch of this graph\n"                                           \
    "  --range GLOB   inside an NVTX range or a module that fits\n"                                \
    "  --kind KIND    kernel, upload, download, copy, memset or other\n"

#define KERNEL_FILTER                                                                              \
    "  --kernel GLOB  whose full or short name fits, as in '*softmax*'. '|' separates globs\n"

#define COMMON_OPTIONS                                                                             \
    "  --dtype TYPE   read untyped memory as this type; with GLOB=TYPE, all of those kernels'\n"   \
    "  --json         print one JSON object\n"

#define OPERATION "OPERATION is an id from phasediff list, or a glob that fits one kernel launch.\n"

const char *const command_names[] = {"list", "show", "dump", "map"};

static const struct {
    const char *usage;
    const char *help;
    int least_operands;
    int most_operands;
} commands[COMMAND_COUNT] = {
    {"RUN.json",
     "List a report's operations, steps or graphs.\n"
     "\n"
     "  --operations   a line for each kernel, copy and memset (the default)\n"
     "  --steps        a line for each step\n"
     "  --graphs       a line for each graph that was launched\n" COMMON_OPTIONS "\n"
     "Only operations:\n" KERNEL_FILTER FILTERS,
     1, 1},
    {"[EAGER.json] RUN.json OPERATION",
     "Show an operation's arguments, inputs and outputs, with their statistics. With two reports,\n"
     "show it beside its counterpart; a star marks a launch or an argument that "
     "differs.\n" OPERATION "\n"
     "  --eager        OPERATION is the eager run's, not the replay run's\n" COMMON_OPTIONS "\n"
     "To narrow a glob, only operations:\n" FILTERS,
     2, 3},
    {"RUN.json OPERATION FILE.npy",
     "Write one tensor for numpy.load; to standard output if FILE.npy is -. bfloat16 and float8\n"
     "are widened to float32, which is exact; --dtype uint16 or uint8 gives their bits.\n" OPERATION
     "\n"
     "  --output N     this output, counted from 0 as phasediff show does (the default is 0)\n"
     "  --input N      this input\n"
     "  --before       the output's memory as the operation found it\n"
     "  --dtype TYPE   read the bytes as this type\n"
     "\n"
     "To narrow a glob, only operations:\n" FILTERS,
     3, 3},
    {"EAGER.json REPLAY.json",
     "Map each eager operation to its graph node, and compare them output by output. There is no\n"
     "tolerance, so rounding differs too.\n"
     "\n" COMMON_OPTIONS "\n"
     "Only operations (--replay and --graph go by the counterpart):\n" KERNEL_FILTER FILTERS,
     2, 2},
};

/* The filters come first, as FILTER plus their criterion. */
enum {
    OPERAND = 1,
    FILTER = 256,
    OPERATIONS = FILTER + CRITERION_COUNT,
    STEPS,
    GRAPHS,
    EAGER,
    INPUT,
    OUTPUT,
    BEFORE,
    DTYPE,
    JSON,
};

enum { LIST = 1, SHOW = 2, DUMP = 4, MAP = 8, ALL = 15 };

static const struct {
    struct option option;
    unsigned commands;
} options[] = {
    {{"step", required_argument, NULL, FILTER + BY_STEP}, ALL},
    {{"replay", required_argument, NULL, FILTER + BY_REPLAY}, ALL},
    {{"graph", required_argument, NULL, FILTER + BY_GRAPH}, ALL},
    {{"kernel", required_argument, NULL, FILTER + BY_NAME}, LIST | MAP},
    {{"range", required_argument, NULL, FILTER + BY_RANGE}, ALL},
    {{"kind", required_argument, NULL, FILTER + BY_KIND}, ALL},
    {{"operations", no_argument, NULL, OPERATIONS}, LIST},
    {{"steps", no_argument, NULL, STEPS}, LIST},
    {{"graphs", no_argument, NULL, GRAPHS}, LIST},
    {{"eager", no_argument, NULL, EAGER}, SHOW},
    {{"input", required_argument, NULL, INPUT}, DUMP},
    {{"output", required_argument, NULL, OUTPUT}, DUMP},
    {{"before", no_argument, NULL, BEFORE}, DUMP},
    {{"dtype", required_argument, NULL, DTYPE}, ALL},
    {{"json", no_argument, NULL, JSON}, LIST | SHOW | MAP},
    {{"help", no_argument, NULL, 'h'}, ALL},
};

enum { OPTION_COUNT = sizeof options / sizeof *options };

void print_command_help(enum command command, FILE *out)
{
    fprintf(out, "Usage: phasediff %s [OPTION]... %s\n%s", command_names[command],
            commands[command].usage, commands[command].help);
}

static char *with_hint(const struct request *request, const char *lead, const char *word,
                       const char *rest)
{
    return must_format("%s%s%s; see phasediff %s --help", lead, word, rest,
                       command_names[request->command]);
}

static char *add_operand(struct request *request, const char *word)
{
    if (!*word)
        return with_hint(request, "an empty word stands in ", commands[request->command].usage, "");
    if (request->operand_count == commands[request->command].most_operands)
        return with_hint(request, "'", word, "' is one word too many");
    request->operands[request->operand_count++] = word;
    return NULL;
}

static char *choose_tensor(struct request *request, enum role role, const char *text)
{
    uint64_t number;

    if (!parse_count(text, &number) || number > UINT32_MAX)
        return must_format("--%s takes a number from 0, not '%s'", role_names[role], text);
    request->tensor.role = role;
    request->tensor.number = (uint32_t)number;
    return NULL;
}

static char *take_option(struct request *request, int option, const char *word)
{
    request->has_own_option |= option >= FILTER && option < DTYPE;
    switch (option) {
    case OPERAND:
        return add_operand(request, optarg);
    case OPERATIONS:
    case STEPS:
    case GRAPHS:
        request->listing = LISTING_OPERATIONS + option - OPERATIONS;
        return NULL;
    case EAGER:
        request->of_eager = true;
        return NULL;
    case INPUT:
    case OUTPUT:
        return choose_tensor(request, option == INPUT ? ROLE_INPUT : ROLE_OUTPUT, optarg);
    case BEFORE:
        request->tensor.before = true;
        return NULL;
    case DTYPE:
        return request->command == COMMAND_DUMP && !strchr(optarg, '=')
                   ? parse_dtype(optarg, &request->tensor.dtype)
                   : dtype_rules_add(&request->dtypes, optarg);
    case JSON:
        request->json = true;
        return NULL;
    case 'h':
        request->help = request->has_own_option = true;
        return NULL;
    case ':':
        return with_hint(request, "", word, " needs a value");
    case '?':
        /* getopt names a long option only if it knows it. */
        return optopt && strncmp(word, "--", 2) == 0
                   ? with_hint(request, "'", word, "' gives a value to an option that takes none")
                   : with_hint(request, "unknown option '", word, "'");
    default:
        request->filter.texts[option - FILTER] = optarg;
        return NULL;
    }
}

char *request_read(enum command command, int argc, char **argv, struct request *request)
{
    struct option known[OPTION_COUNT + 1] = {0};
    char *problem = NULL;

    *request = (struct request){.command = command, .tensor.role = ROLE_OUTPUT};
    for (size_t i = 0, count = 0; i < OPTION_COUNT; i++)
        if (has_bit(options[i].commands, command))
            known[count++] = options[i].option;
    /* The leading dash keeps the words in order, so that a complaint can quote the right one. */
    for (int option, at = optind;
         !problem && !request->help && (option = getopt_long(argc, argv, "-:h", known, NULL)) != -1;
         at = optind)
        problem = take_option(request, option, argv[at]);
    while (!problem && !request->help && optind < argc)
        problem = add_operand(request, argv[optind++]);
    if (!problem && !request->help && request->operand_count < commands[command].least_operands)
        problem = with_hint(request, "give ", commands[command].usage, "");
    return problem;
}
