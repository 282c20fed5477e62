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
/// The usual `vm.mmap_min_addr`.
const LOWEST_ADDRESS: i64 = 65_536;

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

    /// Without an architecture's `numbers`, a call that sets the clock is told from those that have its number elsewhere
    /// by its first two `arguments`.
    pub fn entered(numbers: Numbers, number: i64, arguments: impl FnOnce() -> Option<[i64; 2]>) -> Self {
        let sets_clock: fn([i64; 2]) -> bool = match number {
            _ if !numbers.is_empty() => return Self::numbered(numbers, number),
            // clock_settime(CLOCK_REALTIME, time) on x86-64, in the generic table, on POWER and on s390, and clock_settime64.
            227 | 112 | 245 | 259 | 404 => |[clock, time]| clock == 0 && time >= LOWEST_ADDRESS,
            // settimeofday(time, NULL) on x86-64 and in the generic table.
            164 | 170 => |[time, zone]| time >= LOWEST_ADDRESS && zone == 0,
            _ => return Self::numbered(numbers, number),
        };
        if arguments().is_some_and(sets_clock) { Self::SetClock } else { Self::Other }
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
