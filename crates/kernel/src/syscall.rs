//! The system calls that give evidence about clocks.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syscall {
    /// `write`, `writev` or `pwrite64`. Only an entry has the arguments, and `writev` has no `bytes`.
    Write {
        fd: Option<i32>,
        bytes: Option<u64>,
    },
    /// `clock_settime`, `settimeofday` or `stime`.
    SetClock,
    Other,
}

/// Which call an event enters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyscallName<'a> {
    Named(&'a str),
    /// In the architecture's own numbering.
    Numbered(i64),
}

/// A [`Syscall`] before its arguments are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    Write,
    WriteVector,
    SetClock,
    ReadClock,
    Other,
}

/// An architecture's numbers for the calls that are not [`Call::Other`].
pub(crate) type Numbers = &'static [(i64, Call)];

/// `gettimeofday` and `clock_gettime` on x86-64, in the generic table, on i386 and Arm, on POWER and on s390, and
/// `clock_gettime64`. Text names no architecture, and to take another call for one of these only widens a bound.
const MAY_READ_CLOCK: [i64; 10] = [96, 228, 169, 113, 78, 265, 263, 246, 260, 403];

impl Call {
    pub fn named(name: &str) -> Self {
        match name {
            "write" | "pwrite64" => Self::Write,
            "writev" => Self::WriteVector,
            "clock_settime" | "clock_settime32" | "clock_settime64" => Self::SetClock,
            "settimeofday" | "stime" | "stime32" => Self::SetClock,
            "clock_gettime" | "clock_gettime32" | "clock_gettime64" | "gettimeofday" | "time" => {
                Self::ReadClock
            }
            _ => Self::Other,
        }
    }

    pub fn numbers(architecture: Option<&str>) -> Numbers {
        use Call::*;
        match architecture.unwrap_or_default() {
            "x86_64" => &[(1, Write), (18, Write), (20, WriteVector), (227, SetClock), (164, SetClock)],
            "aarch64" | "arm64" | "riscv64" | "loongarch64" => {
                &[(64, Write), (68, Write), (66, WriteVector), (112, SetClock), (170, SetClock)]
            }
            _ => &[],
        }
    }

    pub fn numbered(numbers: Numbers, number: i64) -> Self {
        let known = numbers.iter().find(|(known, _)| *known == number);
        known.map_or(
            if MAY_READ_CLOCK.contains(&number) { Self::ReadClock } else { Self::Other },
            |&(_, call)| call,
        )
    }

    /// `arguments` gives the first and the third, and is called only for a write.
    pub fn with(self, arguments: impl FnOnce() -> (Option<i64>, Option<i64>)) -> Syscall {
        match self {
            Self::Write | Self::WriteVector => {
                let (fd, count) = arguments();
                let bytes = count.filter(|_| self == Self::Write).map(|count| count as u64);
                Syscall::Write { fd: fd.map(|fd| fd as i32), bytes }
            }
            Self::SetClock => Syscall::SetClock,
            Self::ReadClock | Self::Other => Syscall::Other,
        }
    }
}
