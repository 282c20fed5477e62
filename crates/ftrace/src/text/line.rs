//! One line of a text, in whichever layout: an event, or what lies between events.

use syncline_event::{IrqContext, Tid};

use super::columns::Printed;

/// How a text sets out the columns before each event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    PerfScript,
    Ftrace,
    /// The kernel's own text for the `function_graph` tracer.
    Graph,
}

pub(super) enum Line<'a> {
    Event(EventLine<'a>),
    Lost {
        cpu: Option<u32>,
        count: Option<u64>,
    },
    /// From the kernel's `#P:4`, or trace-cmd's `cpus=4`, which a file's name may precede.
    CpuCount {
        count: u32,
        of_named_file: bool,
    },
    /// What follows the `#`.
    Comment(&'a [u8]),
    /// A line of `function_graph` that has no stamp.
    UntimedCall,
    /// Empty, or a part of a header.
    Ignored,
    /// Indented, as the frames of a stack are.
    Continuation,
    Unknown,
}

pub(super) struct EventLine<'a> {
    pub layout: Layout,
    /// The buffer instance's name with its colon, or nothing.
    pub instance: &'a [u8],
    /// `None` where the tracer no longer had the name.
    pub comm: Option<&'a [u8]>,
    pub tid: Option<Tid>,
    pub tgid: Option<Tid>,
    pub cpu: Option<u32>,
    pub flags: Flags,
    pub stamp: Option<Printed>,
    /// What follows the columns, to the line's end.
    pub body: &'a [u8],
}

/// An event's name as the binary formats have it, in two parts, and its text.
pub(super) type Named<'a> = ([&'a [u8]; 2], &'a [u8]);

/// What the column of flags tells of where the stamp begins. trace-cmd leaves no space before a long
/// count of ticks, and a flag can be a digit.
#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    /// The stamp was taken to begin after the usual number of flags.
    pub touch_stamp: bool,
    /// The last of so many flags is there, and cannot be a part of the stamp.
    pub have_last: bool,
    pub context: Option<IrqContext>,
}
