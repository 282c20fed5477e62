//! Field numbers and enumerations of Perfetto's `perfetto_trace.proto`, a module for each message.

macro_rules! messages {
    ($($message:ident { $($field:ident = $number:literal),* })*) => {
        $(pub(super) mod $message { $(pub const $field: u32 = $number;)* })*
    };
}

messages! {
    trace { PACKET = 1 }
    packet {
        FTRACE_EVENTS = 1, PROCESS_TREE = 2, CLOCK_SNAPSHOT = 6, TIMESTAMP = 8, SEQUENCE_ID = 10,
        TRACK_EVENT = 11, INTERNED_DATA = 12, SEQUENCE_FLAGS = 13, ANDROID_LOG = 39, SYSTEM_INFO = 45,
        DEFAULTS = 59, TRACK_DESCRIPTOR = 60, PERF_SAMPLE = 66, MACHINE_ID = 98
    }
    sequence_flag { STATE_CLEARED = 1, NEEDS_STATE = 2 }
    snapshot { CLOCKS = 1, PRIMARY_CLOCK = 2 }
    clock { ID = 1, TIMESTAMP = 2 }
    clock_id { REALTIME = 1, BOOTTIME = 6 }
    system_info { UTSNAME = 1, MACHINE_NAME = 17 }
    utsname { SYSNAME = 1, RELEASE = 3, MACHINE = 4 }
    process_tree { PROCESSES = 1, THREADS = 2 }
    process { PID = 1, CMDLINE = 3 }
    thread { TID = 1, NAME = 2, TGID = 3 }
    bundle { CPU = 1, EVENT = 2 }
    ftrace_event { TIMESTAMP = 1, PID = 2, SCHED_SWITCH = 4, GENERIC = 327 }
    sched_switch {
        PREV_COMM = 1, PREV_PID = 2, PREV_PRIO = 3, PREV_STATE = 4, NEXT_COMM = 5, NEXT_PID = 6, NEXT_PRIO = 7
    }
    generic { NAME = 1, FIELD = 2 }
    generic_field { NAME = 1, TEXT = 3, SIGNED = 4, UNSIGNED = 5 }
    track { UUID = 1, NAME = 2, THREAD = 4, PARENT = 5, COUNTER = 8, CHILD_ORDERING = 11, RANK = 12 }
    ordering { EXPLICIT = 3 }
    thread_track { PID = 1, TID = 2 }
    counter { UNIT_NAME = 6 }
    track_event { ANNOTATIONS = 4, TYPE = 9, TRACK = 11, NAME = 23, COUNTER_VALUE = 30 }
    event_type { BEGIN = 1, END = 2, INSTANT = 3, COUNTER = 4 }
    annotation { UNSIGNED = 3, SIGNED = 4, DOUBLE = 5, TEXT = 6, NAME = 10 }
    log_packet { EVENTS = 1 }
    log_event { PID = 2, TID = 3, TIMESTAMP = 5, TAG = 6, PRIORITY = 7, MESSAGE = 8 }
    log_priority { INFO = 4 }
    defaults { PERF_SAMPLE = 12 }
    sample_defaults { TIMEBASE = 1 }
    timebase { NAME = 10 }
    sample { CPU = 1, PID = 2, TID = 3, CALLSTACK = 4, CPU_MODE = 5, TIMEBASE_COUNT = 6 }
    cpu_mode { KERNEL = 1, USER = 2 }
    interned { FUNCTION_NAMES = 5, FRAMES = 6, CALLSTACKS = 7, MAPPING_PATHS = 17, MAPPINGS = 19 }
    interned_string { IID = 1, TEXT = 2 }
    mapping { IID = 1, PATH_IDS = 7 }
    frame { IID = 1, FUNCTION = 2, MAPPING = 3, OFFSET = 4 }
    callstack { IID = 1, FRAME_IDS = 2 }
}
