//! A server's threads on one CPU: each wakes now and then, works, and sleeps.

use fastrand::Rng;
use syncline_event::{About, Clock, ClockKind, Domain, Format, Tid};
use syncline_sim::{MS, SECOND, Script, US, state};

pub const BOOT: i64 = 50 * SECOND;

#[derive(Clone, Copy)]
pub struct Request {
    pub tid: Tid,
    pub start: i64,
    /// When it emits its event, or stamps its line.
    pub stamp: i64,
    pub end: i64,
}

/// Three seconds of them, on the monotonic clock.
pub fn requests(seed: u64) -> Vec<Request> {
    let (mut rng, mut now) = (Rng::with_seed(seed), BOOT);
    let next = || {
        let start = now + rng.i64(200 * US..12 * MS);
        let stamp = start + rng.i64(2 * US..80 * US);
        now = stamp + rng.i64(30 * US..60 * US);
        Some(Request { tid: rng.i32(100..103), start, stamp, end: now }).filter(|_| now < BOOT + 3 * SECOND)
    };
    std::iter::from_fn(next).collect()
}

pub fn about(format: Format, domain: Domain, clock: Clock, hostname: &str, boot: Option<&str>) -> About {
    let mut about = About::new(format, domain, clock);
    (about.machine.hostname, about.machine.boot_id) = (Some(hostname.into()), boot.map(Into::into));
    about.machine.architecture = Some("x86_64".into());
    about
}

pub fn monotonic() -> Clock {
    Clock::nanoseconds("monotonic", ClockKind::Monotonic)
}

/// The context switches, with what `during` adds to each request, on the clock that `stamp` reads.
pub fn kernel(
    about: About,
    requests: &[Request],
    stamp: impl Fn(i64) -> i64,
    mut during: impl FnMut(&mut Script, usize),
) -> Script {
    let mut script = Script::new("kernel", about);
    for (index, request) in requests.iter().enumerate() {
        script.sched_waking(stamp(request.start - 3 * US), 0, 0, request.tid, 0);
        script.sched_switch(stamp(request.start), 0, 0, state::RUNNABLE, request.tid);
        during(&mut script, index);
        script.sched_switch(stamp(request.end), 0, request.tid, state::SLEEPING, 0);
    }
    script
}
