//! Limits in CPU time. libFuzzer's own count wall time, so a busy machine would look like a hang.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rustix::process::{Signal, getpid, kill_process};
use rustix::time::{ClockId, clock_gettime};

const HANG: Duration = Duration::from_secs(5);

/// Odd while an input is being run.
static STEPS: AtomicU64 = AtomicU64::new(0);

pub fn watch(run: impl FnOnce()) {
    STEPS.fetch_add(1, Relaxed);
    run();
    STEPS.fetch_add(1, Relaxed);
}

/// Aborts on a hang, which makes libFuzzer save the input, and asks it to finish once `budget` is spent.
pub fn start(budget: Duration) {
    std::thread::spawn(move || {
        let (mut step, mut since) = (0, Duration::ZERO);
        loop {
            std::thread::sleep(Duration::from_millis(500));
            let now = Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
            let current = STEPS.load(Relaxed);
            if current != step || current.is_multiple_of(2) {
                (step, since) = (current, now);
            }
            assert!(now - since < HANG, "one input has taken {HANG:?} of CPU time");
            if now > budget {
                kill_process(getpid(), Signal::USR1).unwrap();
            }
        }
    });
}
