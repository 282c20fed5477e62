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
    /// The task's own state word: 0x40 is dead, and 0x400 beside `D` is idle.
    Raw,
    /// One bit for each letter that `ps` shows: 0x40 is parked, and 0x80 is idle.
    Reported,
}

impl StateBits {
    pub fn of(release: Option<&str>) -> Self {
        let version = release.and_then(|release| {
            let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(str::parse::<u32>);
            numbers.next()?.ok().zip(numbers.next()?.ok())
        });
        if version.is_some_and(|version| version < (4, 14)) { Self::Raw } else { Self::Reported }
    }

    pub fn state(self, bits: i64) -> TaskState {
        // The mark of preemption has moved from bit to bit, but always above the low byte.
        match bits & 0xff {
            0 => TaskState::Runnable,
            low if low & 0x30 != 0 => TaskState::Dead,
            0x40 if self == Self::Raw => TaskState::Dead,
            low if low & 0x0c != 0 => TaskState::Stopped,
            low if low & 0x02 != 0 && bits & 0x400 == 0 => TaskState::Blocked,
            _ => TaskState::Sleeping,
        }
    }
}

impl TaskState {
    /// From the kernel's text: `R+`, `S`, `D|K`.
    pub(crate) fn from_letters(letters: &str) -> Self {
        match letters.as_bytes().first() {
            Some(b'R' | b'W') => Self::Runnable,
            Some(b'D') if !letters.contains('N') => Self::Blocked,
            Some(b'S' | b'I' | b'P' | b'D') => Self::Sleeping,
            Some(b'T' | b't') => Self::Stopped,
            Some(b'X' | b'x' | b'Z') => Self::Dead,
            _ => Self::Unknown,
        }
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
            assert_eq!(StateBits::of(Some(release)).state(bits), Runnable, "{release}");
        }
    }

    #[test]
    fn the_same_bit_is_read_by_the_kernel_version() {
        let (old, new) = (StateBits::of(Some("4.9.0-3-amd64")), StateBits::of(Some("4.14.2")));
        assert_eq!([64, 130, 1026].map(|bits| old.state(bits)), [Dead, Blocked, Sleeping]);
        assert_eq!([64, 128, 2, 32].map(|bits| new.state(bits)), [Sleeping, Sleeping, Blocked, Dead]);
    }

    #[test]
    fn letters_give_the_same_states() {
        assert_eq!(
            ["R+", "S", "D|K", "D|N", "I", "t", "x", ""].map(TaskState::from_letters),
            [Runnable, Sleeping, Blocked, Sleeping, Sleeping, Stopped, Dead, Unknown]
        );
    }
}
