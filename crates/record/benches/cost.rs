//! The share of one CPU that the recorder takes at its default rate.

use std::process::Command;
use std::time::Instant;

use rustix::time::{ClockId, clock_gettime};
use syncline_record::{DEFAULT_INTERVAL, Recorder};

fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("clocks.log");
    let (started, cpu_before) = (Instant::now(), cpu_seconds());
    let recorder = Recorder::create(&path, DEFAULT_INTERVAL)?;
    let perf = if recorder.perf_refusal().is_none() { "with" } else { "without" };
    recorder.run(Some(Command::new("sleep").arg("60")))?;
    let (elapsed, cpu) = (started.elapsed().as_secs_f64(), cpu_seconds() - cpu_before);
    let megabytes_an_hour = path.metadata()?.len() as f64 / elapsed * 3600.0 / 1e6;
    println!(
        "{:.3}% of a CPU and {megabytes_an_hour:.1} MB an hour, {perf} perf's clock",
        100.0 * cpu / elapsed
    );
    Ok(())
}
