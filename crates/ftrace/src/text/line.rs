//! One line of ftrace text: the columns before an event, and the lines between events.
//!
//! ```text
//! [instance:] comm-tid [(tgid)] [cpu] [flags] stamp: [(+delta)] event: text
//! [instance:] comm-tid cpuflags stamp: event: text
//! ```

use syncline_event::Tid;

/// How far into a line the thread's id can lie.
const HEAD_BYTES: usize = 300;
const COMM_BYTES: usize = 16;
/// The latency format cuts a thread's name to this.
const SHORT_COMM_BYTES: usize = 8;
/// What trace-cmd prints since 2023. Before, it was 4.
const FLAG_COUNT: usize = 5;

pub(super) enum Line<'a> {
    Event(EventLine<'a>),
    Lost {
        cpu: u32,
        count: Option<u64>,
    },
    /// From the kernel's `#P:4`, or trace-cmd's `cpus=4`, which a file's name may precede.
    CpuCount {
        count: u32,
        of_named_file: bool,
    },
    Tracer(&'a [u8]),
    /// Empty, a comment, or another part of a header.
    Ignored,
    /// Indented, as the frames of a stack are.
    Continuation,
    Unknown,
}

pub(super) struct EventLine<'a> {
    pub comm: &'a [u8],
    pub tid: Tid,
    pub tgid: Option<Tid>,
    pub cpu: u32,
    pub flags: Flags,
    pub stamp: u64,
    /// The nanoseconds that the stamp's last digit stands for; `None` for ticks.
    pub step: Option<u64>,
    /// What follows the stamp, to the line's end.
    pub body: &'a [u8],
}

/// What the column of flags tells of where the stamp begins. trace-cmd leaves no space before a long
/// count of ticks, and a flag can be a digit.
#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    /// The stamp was taken to begin after [`FLAG_COUNT`] flags.
    pub touch_stamp: bool,
    /// The last of so many flags is there, and cannot be a part of the stamp.
    pub have_last: bool,
}

impl<'a> Line<'a> {
    /// `line` has no line ending.
    pub fn parse(line: &'a [u8]) -> Self {
        if let Some(event) = EventLine::parse(line) {
            return Self::Event(event);
        }
        let text = line.trim_ascii();
        if let Some(tracer) = text.strip_prefix(b"# tracer:") {
            return Self::Tracer(tracer.trim_ascii());
        }
        if let Some(known) = lost_events(text).or_else(|| cpu_count(text)) {
            return known;
        }
        let is_header =
            text.starts_with(b"version = ") || text.starts_with(b"CPU ") && text.ends_with(b" is empty");
        match text {
            [] | [b'#', ..] => Self::Ignored,
            _ if is_header => Self::Ignored,
            _ if line[0].is_ascii_whitespace() || text.starts_with(b"=> ") => Self::Continuation,
            _ => Self::Unknown,
        }
    }
}

fn after<'a>(text: &'a [u8], mark: &[u8]) -> Option<Columns<'a>> {
    Some(Columns(&text[memchr::memmem::find(text, mark)? + mark.len()..]))
}

fn lost_events(text: &[u8]) -> Option<Line<'static>> {
    // The kernel says this where a CPU's oldest events were overwritten.
    if text.ends_with(b"buffer started ####") {
        return Some(Line::Lost { cpu: after(text, b"CPU ")?.number()?, count: None });
    }
    (text.ends_with(b"EVENTS]") || text.ends_with(b"EVENTS DROPPED]")).then_some(())?;
    let mut columns = after(text, b"CPU:")?;
    let cpu = columns.number()?;
    columns.take(b" [")?;
    columns.take(b"LOST ");
    Some(Line::Lost { cpu, count: columns.number() })
}

fn cpu_count(text: &[u8]) -> Option<Line<'static>> {
    if text.starts_with(b"#") {
        return Some(Line::CpuCount { count: after(text, b"#P:")?.number()?, of_named_file: false });
    }
    let of_named_file = !text.starts_with(b"cpus=");
    let mut columns = after(text, if of_named_file { b": cpus=" } else { b"cpus=" })?;
    columns.number().filter(|_| columns.0.is_empty()).map(|count| Line::CpuCount { count, of_named_file })
}

impl<'a> EventLine<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        // A thread's name can hold dashes and digits too.
        let head = &line[..line.len().min(HEAD_BYTES)];
        memchr::memchr_iter(b'-', head)
            .find_map(|dash| Self::parse_at(&line[..dash], Columns(&line[dash + 1..])))
    }

    fn parse_at(head: &'a [u8], mut columns: Columns<'a>) -> Option<Self> {
        let tid = columns.number()?;
        columns.take(b" ")?;
        let mut tgid = columns.tgid();
        let bracketed = columns.spaces().take(b"[").is_some();
        let cpu = columns.number()?;
        if bracketed {
            columns.take(b"]")?;
            // Linux 4.13 to 4.17 put it here.
            tgid = tgid.or_else(|| columns.tgid());
        }
        let (flags, (stamp, step)) = columns.flags_and_stamp(bracketed)?;
        if columns.spaces().take(b"(+").is_some() {
            columns.number::<u64>();
            columns.take(b")")?;
        }
        let comm =
            without_instance(head, if bracketed { COMM_BYTES } else { SHORT_COMM_BYTES }).trim_ascii_start();
        let plausible = comm.len() <= COMM_BYTES && !head.starts_with(b"#");
        plausible.then(|| Self { comm, tid, tgid, cpu, flags, stamp, step, body: columns.spaces().0 })
    }

    /// The event's name as the binary formats have it, in two parts, and its text.
    pub fn name_and_text(&self) -> ([&'a [u8]; 2], &'a [u8]) {
        let mut columns = Columns(self.body);
        let name = columns.run(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-'));
        match (name.strip_prefix(b"sys_"), columns.0) {
            _ if name == b"tracing_mark_write" => ([b"print", b""], self.body),
            (_, [b':', text @ ..]) => ([name, b""], text.trim_ascii_start()),
            (Some(call), [b'(', arguments @ ..]) => {
                ([b"sys_enter_", call], arguments.strip_suffix(b")").unwrap_or(arguments))
            }
            (Some(call), [b' ', b'-', b'>', b' ', result @ ..]) => ([b"sys_exit_", call], result),
            _ if self.body == b"<stack trace>" => ([b"kernel_stack", b""], self.body),
            _ if self.body == b"<user stack trace>" => ([b"user_stack", b""], self.body),
            (_, rest) if rest.is_empty() || memchr::memmem::find(rest, b" <-").is_some() => {
                ([b"function", b""], self.body)
            }
            _ => ([b"unknown", b""], self.body),
        }
    }
}

/// A thread's name is padded to `width`, so what lies before that and ends in a colon is an instance.
fn without_instance(head: &[u8], width: usize) -> &[u8] {
    let (before, comm) = head.split_at(head.len().saturating_sub(width));
    if before.trim_ascii_end().ends_with(b":") { comm } else { head }
}

/// What is left of a line.
#[derive(Clone, Copy)]
struct Columns<'a>(&'a [u8]);

impl<'a> Columns<'a> {
    fn take(&mut self, mark: &[u8]) -> Option<()> {
        self.0.strip_prefix(mark).map(|rest| self.0 = rest)
    }

    fn spaces(&mut self) -> &mut Self {
        self.0 = self.0.trim_ascii_start();
        self
    }

    fn run(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let (run, rest) = self.0.split_at(self.0.iter().take_while(|&&byte| wanted(byte)).count());
        self.0 = rest;
        run
    }

    fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        unsigned(self.run(|byte| byte.is_ascii_digit()), 10)?.try_into().ok()
    }

    /// Takes `(  170)` or `(-----)`, if it is there.
    fn tgid(&mut self) -> Option<Tid> {
        let mut ahead = *self.spaces();
        ahead.take(b"(")?;
        let tgid = ahead.spaces().number();
        ahead.run(|byte| byte == b'-');
        ahead.take(b")")?;
        *self = ahead;
        tgid
    }

    fn flags_and_stamp(&mut self, flags_optional: bool) -> Option<(Flags, (u64, Option<u64>))> {
        let mut ahead = *self.spaces();
        if flags_optional && let Some(stamp) = ahead.stamp() {
            *self = ahead;
            return Some((Flags::default(), stamp));
        }
        // `report -R` prints them as a number.
        let is_raw = self.take(b"-0x").is_some();
        let start = self.0;
        let run = self.run(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
        let touch_stamp = !self.0.starts_with(b" ");
        match (run.len(), touch_stamp) {
            (1..=2, false) if is_raw => {}
            // PREEMPT_RT adds flags of its own.
            (4..=7, false) => {}
            (7.., true) => self.0 = &start[FLAG_COUNT..],
            _ => return None,
        }
        let have_last = run.get(FLAG_COUNT - 1) == Some(&b'.');
        Some((Flags { touch_stamp, have_last }, self.spaces().stamp()?))
    }

    /// Seconds with a fraction, ticks, or the latency format's microseconds; then a colon.
    fn stamp(&mut self) -> Option<(u64, Option<u64>)> {
        let whole: u64 = self.number()?;
        let stamp = if self.take(b".").is_some() {
            let fraction = self.run(|byte| byte.is_ascii_digit());
            let step = 10u64.pow(9u32.checked_sub(fraction.len() as u32)?);
            (whole.saturating_mul(1_000_000_000).saturating_add(unsigned(fraction, 10)? * step), Some(step))
        } else if self.take(b"us").is_some() {
            self.run(|delay_mark| b" +!#*@$".contains(&delay_mark));
            (whole.saturating_mul(1000), Some(1000))
        } else {
            (whole, None)
        };
        self.take(b":").map(|()| stamp)
    }
}

/// `None` unless `digits` is all digits, and fits.
#[inline]
pub(super) fn unsigned(digits: &[u8], radix: u32) -> Option<u64> {
    let step = |number: u64, &digit| {
        number.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    };
    digits.iter().try_fold(0, step).filter(|_| !digits.is_empty())
}
