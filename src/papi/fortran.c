/*
 * The Fortran entry points. Every argument comes by reference, and each string's length follows
 * the last argument. Strings are padded with blanks.
 */
#include "papi/status.h"

struct c_string {
    char text[PAPI_HUGE_STR_LEN];
};

static struct c_string from_fortran(const char *text, int length)
{
    struct c_string copy = {""};
    while (length > 0 && text[length - 1] == ' ')
        length--;
    snprintf(copy.text, sizeof copy.text, "%.*s", MAXIMUM(length, 0), text);
    return copy;
}

static void to_fortran(char *destination, int length, const char *text)
{
    for (int i = 0; i < length; i++)
        destination[i] = (char)(*text ? *text++ : ' ');
}

static int code_to_name(int code, char *name, int length)
{
    char text[PAPI_MAX_STR_LEN];
    CHECK(PAPI_event_code_to_name(code, text));
    to_fortran(name, length, text);
    return PAPI_OK;
}

static int get_memory(long long *values)
{
    PAPI_dmem_info_t memory;
    _Static_assert(sizeof memory == PAPIF_DMEM_MAXVAL * sizeof *values, "the array is the struct");
    CHECK(PAPI_get_dmem_info(&memory));
    memcpy(values, &memory, sizeof memory);
    return PAPI_OK;
}

/* A domain or granularity: the default, or a set's. The two options' structs are alike. */
static int get_setting(int set, int mode, int default_mode, int set_mode, int *value)
{
    REQUIRE(mode == default_mode || mode == set_mode, PAPI_EINVAL);
    PAPI_option_t option = {.domain.eventset = set};
    int result = PAPI_get_opt(mode, &option);
    if (result >= 0)
        *value = mode == default_mode ? result : option.domain.domain;
    return MINIMUM(result, PAPI_OK);
}

/* A Fortran integer is too small for a handle, so the last one is kept here. */
static __thread void *device_type;

/* Gives `number` or `text`, whichever the attribute is. `id` is NULL for the device type's own. */
static int get_device(const int *id, int attribute, int *number, char *text, int length)
{
    bool is_text = id ? attribute == PAPI_DEV_ATTR__CPU_CHAR_NAME
                      : attribute == PAPI_DEV_TYPE_ATTR__CHAR_NAME ||
                            attribute == PAPI_DEV_TYPE_ATTR__CHAR_STATUS;
    const char *found = "";
    void *value = is_text ? (void *)&found : number;
    CHECK(id ? PAPI_get_dev_attr(device_type, *id, (PAPI_dev_attr_e)attribute, value)
             : PAPI_get_dev_type_attr(device_type, (PAPI_dev_type_attr_e)attribute, value));
    if (is_text)
        to_fortran(text, length, found);
    return PAPI_OK;
}

#define ALIAS(name, spelling, parameters)                                                          \
    void spelling parameters __attribute__((alias("papif_" #name)))

/* Compilers differ in the case and the underscores that they give a name. */
#define ENTRY(name, NAME, parameters, ...)                                                         \
    void papif_##name parameters;                                                                  \
    void papif_##name parameters                                                                   \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
    }                                                                                              \
    ALIAS(name, papif_##name##_, parameters);                                                      \
    ALIAS(name, papif_##name##__, parameters);                                                     \
    ALIAS(name, PAPIF_##NAME, parameters);

/* The shapes that most entries have. `check` takes the C function's result. */
#define NULLARY(name, NAME) ENTRY(name, NAME, (int *check), *check = PAPI_##name())
#define TIMER(name, NAME) ENTRY(name, NAME, (long long *time), *time = PAPI_##name())
#define UNARY(name, NAME) ENTRY(name, NAME, (int *first, int *check), *check = PAPI_##name(*first))
#define UNARY_OUT(name, NAME) ENTRY(name, NAME, (int *out, int *check), *check = PAPI_##name(out))
#define BINARY(name, NAME)                                                                         \
    ENTRY(name, NAME, (int *first, int *second, int *check), *check = PAPI_##name(*first, *second))
#define SET_AND_VALUES(name, NAME)                                                                 \
    ENTRY(name, NAME, (int *set, long long *values, int *check), *check = PAPI_##name(*set, values))
#define SET_AND_CODES(name, NAME)                                                                  \
    ENTRY(name, NAME, (int *set, int *codes, int *count, int *check),                              \
          *check = PAPI_##name(*set, codes, *count))
#define NAMED(name, NAME)                                                                          \
    ENTRY(name, NAME, (char *text, int *check, int length),                                        \
          *check = PAPI_##name(from_fortran(text, length).text))
#define SET_AND_NAME(name, NAME)                                                                   \
    ENTRY(name, NAME, (int *set, char *text, int *check, int length),                              \
          *check = PAPI_##name(*set, from_fortran(text, length).text))
#define RATE(name, NAME)                                                                           \
    ENTRY(name, NAME,                                                                              \
          (int *event, float *real, float *cpu, long long *count, float *rate, int *check),        \
          *check = PAPI_##name(*event, real, cpu, count, rate))

/* clang-format off */
NULLARY(hl_stop, HL_STOP)
NULLARY(is_initialized, IS_INITIALIZED)
NULLARY(multiplex_init, MULTIPLEX_INIT)
NULLARY(num_hwctrs, NUM_HWCTRS)
NULLARY(rate_stop, RATE_STOP)
NULLARY(register_thread, REGISTER_THREAD)
NULLARY(unregister_thread, UNREGISTER_THREAD)
TIMER(get_real_cyc, GET_REAL_CYC)
TIMER(get_real_nsec, GET_REAL_NSEC)
TIMER(get_real_usec, GET_REAL_USEC)
TIMER(get_virt_cyc, GET_VIRT_CYC)
TIMER(get_virt_usec, GET_VIRT_USEC)
UNARY(cleanup_eventset, CLEANUP_EVENTSET)
UNARY(get_multiplex, GET_MULTIPLEX)
UNARY(lock, LOCK)
UNARY(num_cmp_hwctrs, NUM_CMP_HWCTRS)
UNARY(num_events, NUM_EVENTS)
UNARY(query_event, QUERY_EVENT)
UNARY(reset, RESET)
UNARY(set_debug, SET_DEBUG)
UNARY(set_domain, SET_DOMAIN)
UNARY(set_granularity, SET_GRANULARITY)
UNARY(set_multiplex, SET_MULTIPLEX)
UNARY(start, START)
UNARY(unlock, UNLOCK)
UNARY_OUT(create_eventset, CREATE_EVENTSET)
UNARY_OUT(destroy_eventset, DESTROY_EVENTSET)
BINARY(add_event, ADD_EVENT)
BINARY(assign_eventset_component, ASSIGN_EVENTSET_COMPONENT)
BINARY(remove_event, REMOVE_EVENT)
BINARY(set_cmp_domain, SET_CMP_DOMAIN)
BINARY(set_cmp_granularity, SET_CMP_GRANULARITY)
SET_AND_VALUES(accum, ACCUM)
SET_AND_VALUES(read, READ)
SET_AND_VALUES(stop, STOP)
SET_AND_VALUES(write, WRITE)
SET_AND_CODES(add_events, ADD_EVENTS)
SET_AND_CODES(remove_events, REMOVE_EVENTS)
NAMED(hl_read, HL_READ)
NAMED(hl_region_begin, HL_REGION_BEGIN)
NAMED(hl_region_end, HL_REGION_END)
NAMED(query_named_event, QUERY_NAMED_EVENT)
SET_AND_NAME(add_named_event, ADD_NAMED_EVENT)
SET_AND_NAME(remove_named_event, REMOVE_NAMED_EVENT)
RATE(flips_rate, FLIPS_RATE)
RATE(flops_rate, FLOPS_RATE)

ENTRY(library_init, LIBRARY_INIT, (int *check), *check = PAPI_library_init(*check))
ENTRY(shutdown, SHUTDOWN, (void), PAPI_shutdown())
ENTRY(perror, PERROR, (char *text, int length), PAPI_perror(from_fortran(text, length).text))
ENTRY(thread_id, THREAD_ID, (int *id), *id = (int)PAPI_thread_id())
ENTRY(thread_init, THREAD_INIT, (unsigned long (*id_function)(void), int *check),
      *check = PAPI_thread_init(id_function))
ENTRY(state, STATE, (int *set, int *state, int *check), *check = PAPI_state(*set, state))
ENTRY(list_events, LIST_EVENTS, (int *set, int *codes, int *count, int *check),
      *check = PAPI_list_events(*set, codes, count))
ENTRY(read_ts, READ_TS, (int *set, long long *values, long long *cycles, int *check),
      *check = PAPI_read_ts(*set, values, cycles))
ENTRY(enum_event, ENUM_EVENT, (int *code, int *modifier, int *check),
      *check = PAPI_enum_event(code, *modifier))
ENTRY(event_code_to_name, EVENT_CODE_TO_NAME, (int *code, char *name, int *check, int length),
      *check = code_to_name(*code, name, length))
ENTRY(event_name_to_code, EVENT_NAME_TO_CODE, (char *name, int *code, int *check, int length),
      *check = PAPI_event_name_to_code(from_fortran(name, length).text, code))
ENTRY(ipc, IPC, (float *real, float *cpu, long long *count, float *rate, int *check),
      *check = PAPI_ipc(real, cpu, count, rate))
ENTRY(epc, EPC, (int *event, float *real, float *cpu, long long *reference, long long *core,
                 long long *count, float *rate, int *check),
      *check = PAPI_epc(*event, real, cpu, reference, core, count, rate))
ENTRY(get_clockrate, GET_CLOCKRATE, (int *mhz), *mhz = PAPI_get_opt(PAPI_CLOCKRATE, NULL))
ENTRY(get_dmem_info, GET_DMEM_INFO, (long long *values, int *check), *check = get_memory(values))
ENTRY(get_domain, GET_DOMAIN, (int *set, int *domain, int *mode, int *check),
      *check = get_setting(*set, *mode, PAPI_DEFDOM, PAPI_DOMAIN, domain))
ENTRY(get_granularity, GET_GRANULARITY, (int *set, int *granularity, int *mode, int *check),
      *check = get_setting(*set, *mode, PAPI_DEFGRN, PAPI_GRANUL, granularity))
ENTRY(set_event_domain, SET_EVENT_DOMAIN, (int *set, int *domain, int *check),
      *check = PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain = {.eventset = *set, .domain = *domain}}))
/* It names no set, so it can only mean a program's first. */
ENTRY(set_inherit, SET_INHERIT, (int *inherit, int *check),
      *check = PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit.inherit = *inherit}))
ENTRY(get_preload, GET_PRELOAD, (char *variable, int *check, int length),
      PAPI_option_t option;
      if ((*check = PAPI_get_opt(PAPI_PRELOAD, &option)) == PAPI_OK)
          to_fortran(variable, length, option.preload.lib_preload_env))
ENTRY(enum_dev_type, ENUM_DEV_TYPE, (int *modifier, int *handle, int *check),
      *handle = 0; *check = PAPI_enum_dev_type(*modifier, &device_type))
ENTRY(get_dev_type_attr, GET_DEV_TYPE_ATTR,
      (int *handle, int *attribute, int *number, char *text, int *check, int length),
      (void)handle; *check = get_device(NULL, *attribute, number, text, length))
ENTRY(get_dev_attr, GET_DEV_ATTR,
      (int *handle, int *id, int *attribute, int *number, char *text, int *check, int length),
      (void)handle; *check = get_device(id, *attribute, number, text, length))
ENTRY(get_event_info, GET_EVENT_INFO,
      (int *code, char *name, char *description, char *label, int *count, char *note, int *flags,
       int *check, int name_length, int description_length, int label_length, int note_length),
      PAPI_event_info_t info;
      if ((*check = PAPI_get_event_info(*code, &info)) != PAPI_OK)
          return;
      to_fortran(name, name_length, info.symbol);
      to_fortran(description, description_length, info.long_descr);
      to_fortran(label, label_length, info.short_descr);
      to_fortran(note, note_length, info.note);
      *count = (int)info.count;
      *flags = info.count > 1 ? PAPI_DERIVED : 0)
ENTRY(get_exe_info, GET_EXE_INFO,
      (char *path, char *name, long long *text_start, long long *text_end, long long *data_start,
       long long *data_end, long long *bss_start, long long *bss_end, int *check, int path_length,
       int name_length),
      PAPI_option_t option;
      if ((*check = PAPI_get_opt(PAPI_EXEINFO, &option)) != PAPI_OK)
          return;
      const PAPI_address_map_t *map = &option.exe_info->address_info;
      to_fortran(path, path_length, option.exe_info->fullname);
      to_fortran(name, name_length, map->name);
      *text_start = (intptr_t)map->text_start; *text_end = (intptr_t)map->text_end;
      *data_start = (intptr_t)map->data_start; *data_end = (intptr_t)map->data_end;
      *bss_start = (intptr_t)map->bss_start; *bss_end = (intptr_t)map->bss_end)
ENTRY(get_hardware_info, GET_HARDWARE_INFO,
      (int *node_cpus, int *nodes, int *cpus, int *vendor, char *vendor_name, int *model,
       char *model_name, float *revision, float *mhz, int vendor_length, int model_length),
      static const PAPI_hw_info_t unknown;
      const PAPI_hw_info_t *info = PAPI_get_hardware_info() ?: &unknown;
      *node_cpus = info->ncpu; *nodes = info->nnodes; *cpus = info->totalcpus;
      *vendor = info->vendor; *model = info->model; *revision = info->revision; *mhz = info->mhz;
      to_fortran(vendor_name, vendor_length, info->vendor_string);
      to_fortran(model_name, model_length, info->model_string))

/* Slips of spelling that PAPI's library exports, and that programs may therefore be linked to. */
ENTRY(unregster_thread, UNREGSTER_THREAD, (int *check), papif_unregister_thread(check))
ALIAS(num_hwctrs, PAPIF_num_hwctrs, (int *check));
ALIAS(num_cmp_hwctrs, PAPIF_num_cmp_hwctrs, (int *first, int *check));
ALIAS(unlock, PAPIF_unlock, (int *first, int *check));
/* clang-format on */
