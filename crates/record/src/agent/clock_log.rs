//! Keeps the machine's clock log, and passes the agent's signals on to the coordinator.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::time::Duration;

use super::Result;
use super::connection::Output;
use super::round_trips::RoundTrips;
use super::sink::Sink;
use super::worker::Worker;
use crate::DEFAULT_INTERVAL;
use crate::logger::{self, Inbox, Logger, Occasion};
use crate::protocol::{Plan, Report, Stream};
use crate::wait::Waiter;

/// A flight recorder keeps the clock log this much longer than the events, so that it covers all of them.
const MARGIN: Duration = Duration::from_secs(20);

pub struct ClockLog(Worker);

impl ClockLog {
    pub fn start(plan: &Plan, output: &Output, trips: &RoundTrips) -> Result<Self> {
        let waiter = Waiter::new().map_err(|cause| format!("cannot wait for timers and signals: {cause}"))?;
        output.send(&Report::Append(Stream::Clocks), logger::header(Some(plan.id)).as_bytes());
        let (inbox, sink) = (Inbox::default(), Sink::new(Stream::Clocks, plan.backlog(MARGIN), output));
        plan.peer.into_iter().for_each(|peer| trips.log_to(peer, inbox.clone()));
        trips.burst();
        let (output, (begun, has_begun)) = (output.clone(), mpsc::channel());
        let worker = Worker::spawn(move |end| {
            let logged =
                Logger::start(sink, inbox).and_then(|logger| log(logger, waiter, &output, begun, &end));
            if let Err(cause) = logged {
                output.send(&Report::Failed(format!("cannot log the clocks: {cause}")), &[]);
            }
        });
        _ = has_begun.recv();
        Ok(Self(worker))
    }

    pub fn finish(self) {
        self.0.finish();
    }
}

fn log(
    mut logger: Logger<Sink>,
    mut waiter: Waiter,
    output: &Output,
    begun: Sender<()>,
    end: &Receiver<()>,
) -> io::Result<()> {
    drop(begun);
    while end.try_recv() == Err(TryRecvError::Empty) {
        let wakeup = waiter.wait(DEFAULT_INTERVAL)?;
        logger.round(if wakeup.clock_was_set { Occasion::ClockWasSet } else { Occasion::Routine })?;
        if !wakeup.signals.is_empty() {
            output.send(&Report::Trigger("its agent got a signal".into()), &[]);
        }
    }
    logger.round(Occasion::Edge)
}
