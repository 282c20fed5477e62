//! The agent: records one machine, and sends all of it to the coordinator. It writes no file.
//!
//! Ending the process is always a safe way out, since the [`Guard`] then cleans up. So a thread that finds the
//! coordinator gone just exits.

mod clock_log;
mod connection;
mod guard;
mod instance;
mod lines;
mod log_file;
mod pages;
mod round_trips;
mod sink;
mod tools;
mod trace;
mod tracefs;
mod worker;

use std::io;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use crate::protocol::{Description, Identity, Order, Plan, Report, Stream};
use crate::{kvm, machine, sys};
use clock_log::ClockLog;
use connection::Output;
use guard::Guard;
use lines::Lines;
use round_trips::RoundTrips;
use tools::Tool;
use trace::Trace;
use tracefs::Tracefs;
pub use tracefs::needs_root;
use worker::Worker;

/// The error is a sentence for the user.
type Result<T> = std::result::Result<T, String>;

/// Serves one recording on standard input and output.
pub fn serve() -> io::Result<()> {
    // Only the coordinator should get Ctrl-C, because it stops the machines in the right order.
    _ = rustix::process::setsid();
    sys::set_blocked(&[]);
    // A program that was sent here runs from a file descriptor, so its name would be that descriptor's number.
    _ = rustix::thread::set_name(c"syncline");

    let (output, mut input) = connection::open()?;
    let Ok(Order::Describe { traces, timeout }) = input.next() else { return Ok(()) };
    let trips = RoundTrips::start(output.clone(), timeout);
    let orders = input.listen(timeout, {
        let trips = trips.clone();
        move |time| trips.answered(time)
    });
    if let Err(failure) = record(traces, &orders, &output, &trips) {
        output.send(&Report::Failed(failure), &[]);
    }
    // The coordinator hangs up once it has read everything.
    orders.iter().for_each(drop);
    Ok(())
}

fn record(traces: bool, orders: &Receiver<Order>, output: &Output, trips: &Arc<RoundTrips>) -> Result<()> {
    let out_of_order = || Err("the coordinator's commands came in the wrong order".into());
    let tracefs = traces.then(Tracefs::find).transpose()?;
    output.send(&Report::Described(describe(tracefs.as_ref())?), &[]);

    let Ok(Order::Prepare(plan)) = orders.recv() else { return out_of_order() };
    let guard = Guard::start(tracefs.as_ref())?;
    let clock_log = ClockLog::start(&plan, output, trips)?;
    let prepare = |(tracefs, own)| Trace::prepare(tracefs, guard.instance(), own, plan.id, output);
    let mut trace = tracefs.as_ref().zip(plan.trace.as_ref()).map(prepare).transpose()?;
    let tools = Tool::start_all(&plan, &guard, output)?;
    let follow = |(index, path): (usize, &String)| {
        log_file::follow(path, Lines::new(Stream::Log(index), path, &plan, output)?, output)
    };
    let logs = plan.logs.iter().enumerate().map(follow).collect::<Result<Vec<_>>>()?;
    output.send(&Report::Prepared, &[]);

    let Ok(Order::Start) = orders.recv() else { return out_of_order() };
    trips.burst();
    trace.iter_mut().try_for_each(|trace| trace.start(plan.last.is_some()))?;
    output.send(&Report::Started, &[]);

    let Ok(Order::Stop { keep }) = orders.recv() else { return out_of_order() };
    trace.iter_mut().try_for_each(|trace| trace.stop(keep))?;
    sink::stop_ageing();
    output.send(&Report::Stopped, &[]);
    trips.burst();

    let Ok(Order::Finish) = orders.recv() else { return out_of_order() };
    logs.iter().for_each(Worker::stop);
    // The journal is stopped last, because it waits for late entries.
    tools.into_iter().rev().for_each(Tool::finish);
    trips.burst();
    clock_log.finish();
    let lost_events = trace.map_or(Ok(0), Trace::finish)?;
    guard.finish()?;
    // Last, since a log may be large or lie on a file system that hangs.
    logs.into_iter().for_each(|log| _ = log.finish());
    output.send(&Report::Finished { lost_events }, &[]);
    Ok(())
}

fn describe(tracefs: Option<&Tracefs>) -> Result<Description> {
    let events = tracefs.map_or(Ok(Vec::new()), Tracefs::events)?;
    let has_word = |path, word| machine::text(path).split_whitespace().any(|each| each == word);
    let memory = machine::text("/proc/meminfo");
    let kibibytes = |line: &str| line.strip_prefix("MemAvailable:")?.split_whitespace().next()?.parse().ok();
    Ok(Description {
        identity: identity(),
        is_guest: has_word("/proc/cpuinfo", "hypervisor"),
        is_host: kvm::has_machines(&machine::path(kvm::FOLDER))
            .unwrap_or_else(|| machine::path("/dev/kvm").exists()),
        // The kernel removes a clock source from this list when it finds it unstable.
        has_steady_tsc: sys::counter().is_some()
            && has_word("/sys/devices/system/clocksource/clocksource0/available_clocksource", "tsc")
            && tracefs.is_some_and(Tracefs::offers_tsc),
        available_memory: memory.lines().find_map(kibibytes).map(|available: u64| available << 10),
        events,
    })
}

fn identity() -> Identity {
    let syncline_event::Machine { hostname, boot_id, kernel_release, architecture, cpus } =
        machine::this_machine();
    Identity { hostname, boot_id, kernel_release, architecture, cpus: cpus.unwrap_or(1) }
}

impl Plan {
    /// How far back a flight recorder keeps text: `margin` further than its events.
    fn backlog(&self, margin: std::time::Duration) -> Option<std::time::Duration> {
        self.last.map(|last| last + margin)
    }
}
