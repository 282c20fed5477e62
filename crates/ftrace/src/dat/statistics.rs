//! CPUSTAT: what the kernel's `per_cpu/cpuN/stats` showed when the recording ended.

use std::collections::BTreeMap;

/// The kernel reads its counters one after the other while trace-cmd may still be emptying the buffer. A page
/// that is taken in between counts both as waiting and as read. This allows for about 20 such pages.
const MOST_COUNTED_TWICE: u64 = 2048;

/// One instance's. trace-cmd reads them one CPU and one instance after another, in the file's order.
#[derive(Default)]
pub(super) struct Statistics {
    /// Empty for the top instance.
    pub buffer: String,
    /// The CPUs that had events.
    pub busy_cpus: Vec<u32>,
    /// Events that found no room, and of which no page tells.
    pub dropped: u64,
    /// For each CPU, the fewest events that were read, still waited to be, or were dropped.
    pub totals: BTreeMap<u32, u64>,
    /// What the instance's clock showed for the first CPU.
    pub now: Option<Now>,
}

#[derive(Clone, Copy)]
pub(super) struct Now {
    /// Nanoseconds, or ticks.
    pub value: f64,
    /// The kernel prints a decimal point only if the clock counts nanoseconds.
    pub in_ticks: bool,
}

/// Adds the text of one option: a CPU's statistics, or the name of the instance whose CPUs follow.
pub(super) fn read(text: &str, all: &mut Vec<Statistics>) {
    let entry = |key: &str| text.lines().find_map(|line| Some(line.strip_prefix(key)?.trim()));
    let count = |key| entry(key).and_then(|count| count.parse::<u64>().ok()).unwrap_or(0);
    let name = entry("Buffer:");
    if name.is_some() || all.is_empty() {
        all.push(Statistics { buffer: name.unwrap_or_default().to_owned(), ..Statistics::default() });
    }
    let Some((own, cpu)) = all.last_mut().zip(entry("CPU:").and_then(|cpu| cpu.parse().ok())) else { return };
    if count("entries:") > 0 || count("read events:") > 0 {
        own.busy_cpus.push(cpu);
    }
    let dropped = count("dropped events:").saturating_add(count("commit overrun:"));
    own.dropped = own.dropped.saturating_add(dropped);
    if entry("read events:").is_some() {
        let (read, waiting) = (count("read events:"), count("entries:"));
        let total = read.saturating_add(waiting).saturating_sub(MOST_COUNTED_TWICE).max(read).max(waiting);
        own.totals.insert(cpu, total.saturating_add(dropped));
    }
    own.now = own.now.or_else(|| {
        let text = entry("now ts:")?;
        let in_ticks = !text.contains('.');
        Some(Now { value: text.parse::<f64>().ok()? * if in_ticks { 1.0 } else { 1e9 }, in_ticks })
    });
}

impl Now {
    /// Whether the same clock can have shown this, `instances` instances after it showed `earlier`.
    pub fn can_follow(self, earlier: Self, instances: usize) -> bool {
        // The reader may move to a CPU whose clock is a little behind, or wait for one.
        const MOST_SKEW: f64 = 1e6;
        // `local`, `perf` and `mono` are often only a tenth of a second apart. Counters are never close.
        let most_per_instance = if self.in_ticks { 1e9 } else { 3e7 };
        self.in_ticks == earlier.in_ticks
            && (-MOST_SKEW..=most_per_instance * instances as f64).contains(&(self.value - earlier.value))
    }
}
