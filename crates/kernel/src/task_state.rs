//! Why a thread left its CPU.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskState {
    /// It was preempted, or it yielded.
    Runnable,
    /// Interruptibly; or it is an idle or parked kernel thread.
    Sleeping,
    /// Uninterruptibly: `D`.
    Blocked,
    /// By a signal or a debugger.
    Stopped,
    Dead,
    /// The event does not say.
    Unknown,
}

/// What the bits of `prev_state` mean, which Linux 4.14 changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StateBits {
    /// The task's own state word: 0x40 is dead, and 0x400 together with `D` is idle. `parks` is true from Linux
    /// 3.9, where 0x200 means a parked thread and no longer preemption.
    Raw { parks: bool },
    /// One bit for each letter that `ps` shows: 0x40 is parked, and 0x80 is idle.
    Reported,
    /// Like `Reported`, but each state has the bit and letter of the next one. This is a bug in Linux 4.14 to 4.19.
    Shifted,
}

impl StateBits {
    /// Many kernels of those versions have the fix, so `idle_sleeps` decides. It tells whether the idle task, which
    /// is always runnable, is shown as asleep.
    pub fn of(release: Option<&str>, idle_sleeps: impl FnOnce() -> bool) -> Self {
        let version = release.and_then(|release| {
            let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(str::parse::<u32>);
            numbers.next()?.ok().zip(numbers.next()?.ok())
        });
        match version {
            Some(version) if version < (4, 14) => Self::Raw { parks: version >= (3, 9) },
            _ if version < Some((4, 20)) && idle_sleeps() => Self::Shifted,
            _ => Self::Reported,
        }
    }

    #[inline]
    pub fn state(self, bits: i64) -> TaskState {
        if self == Self::Shifted {
            // An idle kernel thread then has the bit that marks preemption.
            return if bits > 0xff { TaskState::Unknown } else { Self::Reported.state(bits >> 1) };
        }
        // The bit for preemption differs between versions, but is always above the low byte.
        match bits & 0xff {
            0 if bits == 0x200 && self == (Self::Raw { parks: true }) => TaskState::Sleeping,
            0 => TaskState::Runnable,
            low if low & 0x30 != 0 => TaskState::Dead,
            0x40 if matches!(self, Self::Raw { .. }) => TaskState::Dead,
            low if low & 0x0c != 0 => TaskState::Stopped,
            low if low & 0x02 != 0 && bits & 0x400 == 0 => TaskState::Blocked,
            _ => TaskState::Sleeping,
        }
    }

    /// As the kernel's text would show it.
    pub fn letters(self, bits: i64) -> Option<&'static str> {
        Some(match (self.state(bits), self, bits) {
            (TaskState::Runnable, Self::Shifted, _) | (TaskState::Runnable, _, 0) => "R",
            (TaskState::Runnable, ..) => "R+",
            (TaskState::Sleeping, Self::Reported, 0x80) | (TaskState::Sleeping, _, 0x402) => "I",
            (TaskState::Sleeping, Self::Reported, 0x40) => "P",
            (TaskState::Sleeping, ..) => "S",
            (TaskState::Blocked, ..) => "D",
            (TaskState::Stopped, Self::Reported, 0x08) => "t",
            (TaskState::Stopped, ..) => "T",
            (TaskState::Dead, Self::Reported, 0x20) => "Z",
            (TaskState::Dead, ..) => "X",
            (TaskState::Unknown, ..) => return None,
        })
    }

    /// From the kernel's text: `R+`, `S`, `D|K`.
    pub fn state_of_letters(self, letters: &str) -> TaskState {
        let bits = match letters.as_bytes().first() {
            Some(b'R') => 0x100,
            Some(b'S') => 0x01,
            Some(b'D') if !letters.contains('N') => 0x02,
            Some(b'T') => 0x04,
            Some(b't') => 0x08,
            Some(b'X' | b'x') => 0x10,
            Some(b'Z') => 0x20,
            Some(b'P') => 0x40,
            // trace-cmd's plugin printed an idle kernel thread as `W` until libtraceevent 1.8.
            Some(b'I' | b'D' | b'W') => 0x80,
            _ => return TaskState::Unknown,
        };
        (if self == Self::Shifted { self } else { Self::Reported }).state(bits)
    }
}

#[cfg(test)]
mod tests {
    use super::TaskState::*;
    use super::*;

    #[test]
    fn preemption_is_runnable_wherever_the_kernel_put_its_bit() {
        for (release, bits) in [("3.8.0", 512), ("3.18", 1024), ("4.4.1", 2048), ("4.9", 4096), ("6.1", 256)]
        {
            assert_eq!(StateBits::of(Some(release), || false).state(bits), Runnable, "{release}");
        }
    }

    #[test]
    fn the_same_bit_is_read_by_the_kernel_version() {
        let (old, new) =
            (StateBits::of(Some("4.9.0-3-amd64"), || false), StateBits::of(Some("4.14.2"), || false));
        assert_eq!([64, 130, 512, 1026].map(|bits| old.state(bits)), [Dead, Blocked, Sleeping, Sleeping]);
        assert_eq!([64, 128, 2, 32].map(|bits| new.state(bits)), [Sleeping, Sleeping, Blocked, Dead]);
    }

    #[test]
    fn letters_give_the_same_states() {
        assert_eq!(
            ["R+", "S", "D|K", "D|N", "I", "W", "t", "x", ""]
                .map(|letters| StateBits::Reported.state_of_letters(letters)),
            [Runnable, Sleeping, Blocked, Sleeping, Sleeping, Sleeping, Stopped, Dead, Unknown]
        );
    }
}
