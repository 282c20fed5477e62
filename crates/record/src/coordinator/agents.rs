//! The machines of a recording, the progress of each, and the events that the coordinator waits for.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use signal_hook::low_level::emulate_default_handler;
use syncline_event::text::printable;

use super::folder::Folder;
use super::link::{Link, LinkEvent};
use super::names::Machine;
use super::programs::Programs;
use super::request::Request;
use crate::RecordError;
use crate::protocol::{Description, Order, Report};
use crate::wait::{Waiter, Wakeup};

const MOST_NOTICES: usize = 100;
const MOST_NOTICE_CHARACTERS: usize = 2000;
/// How long the coordinator waits for the agents to clean up.
const LONGEST_HANG_UP: Duration = Duration::from_secs(10);

pub enum Event {
    Machine(usize, LinkEvent),
    Signals(Wakeup),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Connecting,
    /// The connection is up, so it will not ask for a password any more.
    Reached,
    Described,
    Prepared,
    Started,
    Stopped,
    Finished,
}

pub struct Agent {
    pub machine: Machine,
    pub description: Description,
    pub lost_events: u64,
    link: Link,
    stage: Stage,
    has_failed: bool,
    is_closed: bool,
    notices: usize,
}

pub struct Agents<'a> {
    pub all: Vec<Agent>,
    pub say: &'a dyn Fn(&str),
    /// The terminal has sent Ctrl-C to the command too.
    pub command_got_signal: bool,
    sender: Sender<Event>,
    events: Receiver<Event>,
    faults: Vec<String>,
    first_signal: Option<Instant>,
    /// Set by a second Ctrl-C, which means not to wait for anything.
    must_not_wait: bool,
    is_triggered: bool,
    is_hanging_up: bool,
}

impl Agent {
    pub fn send(&self, order: &Order) {
        self.link.send(order);
    }

    fn has_yet_to_reach(&self, stage: Stage) -> bool {
        self.stage < stage && !self.has_failed && !self.is_closed
    }
}

impl<'a> Agents<'a> {
    /// From now until this is dropped, signals are delivered as events.
    pub fn new(say: &'a dyn Fn(&str)) -> Result<Self, RecordError> {
        let (mut waiter, (sender, events)) = (Waiter::new().map_err(RecordError::Wait)?, mpsc::channel());
        let own = sender.clone();
        thread::spawn(move || {
            while let Ok(wakeup) = waiter.wait(Duration::from_secs(3600)) {
                let signal = wakeup.signals.first().map(|caught| caught.signal.as_raw());
                if own.send(Event::Signals(wakeup)).is_err() {
                    _ = signal.map(emulate_default_handler);
                }
            }
        });
        Ok(Self {
            all: Vec::new(),
            say,
            command_got_signal: false,
            sender,
            events,
            faults: Vec::new(),
            first_signal: None,
            must_not_wait: false,
            is_triggered: false,
            is_hanging_up: false,
        })
    }

    /// One after another, since each may ask for a password.
    pub fn connect(
        &mut self,
        request: &Request,
        machines: Vec<Machine>,
        programs: &Programs,
        folder: &Folder,
    ) {
        for (index, machine) in machines.into_iter().enumerate() {
            let sender = self.sender.clone();
            let notify = move |event| _ = sender.send(Event::Machine(index, event));
            let opened = folder
                .store(&machine, request)
                .and_then(|store| Link::open(&machine, request.timeout, programs.clone(), store, notify));
            let link = match opened {
                Ok(link) => link,
                Err(error) => return self.faults.push(format!("{}: {error}", machine.name)),
            };
            self.all.push(Agent {
                machine,
                description: Description::default(),
                lost_events: 0,
                link,
                stage: Stage::Connecting,
                has_failed: false,
                is_closed: false,
                notices: 0,
            });
            while self.all[index].has_yet_to_reach(Stage::Reached) && self.handle_event(None) {
                if self.first_signal.is_some() {
                    return;
                }
            }
        }
    }

    /// Waits until every agent that `is_awaited` selects has reached `stage` or failed. The error lists all failures so
    /// far.
    pub fn wait_for(&mut self, stage: Stage, is_awaited: impl Fn(&Agent) -> bool) -> Result<(), Vec<String>> {
        while self.first_signal.is_none() {
            if !self.all.iter().any(|agent| is_awaited(agent) && agent.has_yet_to_reach(stage)) {
                return if self.has_faults() { Err(self.faults.clone()) } else { Ok(()) };
            }
            self.handle_event(None);
        }
        Err(self
            .faults
            .iter()
            .cloned()
            .chain(["A signal arrived before recording started.".into()])
            .collect())
    }

    /// Like `wait_for`, but for shutting down: failures and the first signal do not interrupt the wait.
    pub fn wait_while_stopping(
        &mut self,
        stage: Stage,
        is_awaited: impl Fn(&Agent) -> bool,
        deadline: Option<Instant>,
    ) {
        while self.all.iter().any(|agent| is_awaited(agent) && agent.has_yet_to_reach(stage))
            && !self.must_not_wait
            && self.handle_event(deadline)
        {}
    }

    /// Ends every agent. Nothing is written to the folder afterwards.
    pub fn hang_up(&mut self) {
        self.is_hanging_up = true;
        for agent in &mut self.all {
            if self.must_not_wait && agent.has_yet_to_reach(Stage::Finished) {
                self.faults.push(format!(
                    "{}: a second Ctrl-C stopped the collection before it was complete",
                    agent.machine.name
                ));
            }
            if agent.stage < Stage::Described || self.must_not_wait {
                agent.link.cut()
            } else {
                agent.link.hang_up()
            }
        }
        let deadline = Instant::now() + LONGEST_HANG_UP;
        while self.all.iter().any(|agent| !agent.is_closed) && self.handle_event(Some(deadline)) {}
        self.all.iter_mut().for_each(|agent| agent.link.close());
    }

    pub fn is_asked_to_end(&self) -> bool {
        self.first_signal.is_some() || self.is_triggered
    }

    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    pub fn into_faults(self) -> Vec<String> {
        self.faults
    }

    /// Handles one event. Returns `false` once the deadline has passed.
    pub fn handle_event(&mut self, deadline: Option<Instant>) -> bool {
        let left =
            deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        match self.events.recv_timeout(left) {
            Ok(Event::Machine(index, event)) => self.handle_link_event(index, event),
            Ok(Event::Signals(wakeup)) => {
                for caught in wakeup.signals {
                    // An alert may fire twice, and `timeout` sends two signals at once.
                    let first = *self.first_signal.get_or_insert_with(Instant::now);
                    self.must_not_wait |=
                        caught.signal == Signal::INT && first.elapsed() > Duration::from_millis(500);
                    self.command_got_signal |= caught.reached_command;
                }
            }
            Err(_) => return false,
        }
        !left.is_zero()
    }

    fn handle_link_event(&mut self, index: usize, event: LinkEvent) {
        let agent = &mut self.all[index];
        let name = agent.machine.name.clone();
        let named = |text: &str| {
            let text: String = text.chars().take(MOST_NOTICE_CHARACTERS).collect();
            format!("{name}: {}", printable(&text.replace('\n', " ")))
        };
        let mut fault = None;
        match event {
            LinkEvent::Reached => agent.stage = Stage::Reached,
            LinkEvent::Report(Report::Described(description)) if agent.stage < Stage::Described => {
                (agent.stage, agent.description) = (Stage::Described, description);
            }
            LinkEvent::Report(Report::Prepared) => agent.stage = Stage::Prepared,
            LinkEvent::Report(Report::Started) => agent.stage = Stage::Started,
            LinkEvent::Report(Report::Stopped) => agent.stage = Stage::Stopped,
            LinkEvent::Report(Report::Finished { lost_events }) => {
                (agent.stage, agent.lost_events) = (Stage::Finished, lost_events);
            }
            LinkEvent::Report(Report::Notice(text)) => {
                agent.notices += 1;
                if agent.notices <= MOST_NOTICES {
                    (self.say)(&named(&text));
                }
            }
            LinkEvent::Report(Report::Trigger(why)) => {
                if !std::mem::replace(&mut self.is_triggered, true) {
                    (self.say)(&named(&format!("{why}, so the recording ends")));
                }
            }
            LinkEvent::Report(Report::Failed(why)) => fault = Some(why),
            LinkEvent::Report(_) => fault = Some("its agent's answers came in the wrong order".into()),
            LinkEvent::NoRoom(why) => self.faults.extend(Some(why).filter(|why| !self.faults.contains(why))),
            LinkEvent::Closed(why) => {
                agent.is_closed = true;
                fault = (agent.stage < Stage::Finished && !self.is_hanging_up).then_some(why);
            }
        }
        if let Some(fault) = fault.filter(|_| !agent.has_failed) {
            agent.has_failed = true;
            agent.link.hang_up();
            self.faults.push(named(&fault));
        }
    }
}
