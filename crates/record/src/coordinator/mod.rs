//! The coordinator: takes every machine through a recording in step, and writes the folder.
//!
//! No machine traces until all are ready. Hosts start before their guests, and stop after them.

mod agents;
mod budget;
mod events;
mod folder;
mod launch;
mod link;
mod names;
mod plan;
mod programs;
mod request;
mod spool;

use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use syncline_event::text::counted;

use crate::protocol::Order;
use crate::{RecordError, size};
use agents::{Agent, Agents, Stage};
use folder::Folder;
pub use folder::recover;
pub use request::{Ending, On, Request, Summary};

/// How long to wait for a guest to stop. A longer wait would let a flight recorder's host overwrite its events.
const LONGEST_STOP: Duration = Duration::from_secs(2);
/// In a flight recorder, hosts keep this much more than their guests.
const HOST_MARGIN: Duration = Duration::from_millis(250);
const LONGEST_COMMAND_END: Duration = Duration::from_secs(5);

/// Records until the request says to end. `say` receives the progress messages and warnings.
///
/// The running program must offer [`serve`](crate::serve) as its subcommand `record-agent`, and [`recover`] as
/// `record --recover -o FOLDER`.
pub fn record(request: &Request, say: &dyn Fn(&str)) -> Result<Summary, RecordError> {
    let machines = names::machines(request).map_err(RecordError::NotStarted)?;
    let programs = programs::open(&request.programs)?;
    let mut agents = Agents::new(say)?;
    let folder = Folder::create(&request.folder, request.most_bytes)?;
    agents.connect(request, machines, &programs, &folder);
    let started = prepare(request, &mut agents, &folder).and_then(|()| start(request, &mut agents));
    let mut command = match started {
        Ok(command) => command,
        Err(faults) => {
            agents.hang_up();
            folder.discard();
            return Err(RecordError::NotStarted(faults));
        }
    };

    let ending = wait_for_ending(request, &mut agents, &mut command);
    stop(request, &mut agents);
    if let Some(command) = command.as_mut().filter(|_| !matches!(ending, Ending::Command(_))) {
        end_command(command, &mut agents);
    }
    agents.hang_up();
    for agent in agents.all.iter().filter(|agent| agent.lost_events > 0) {
        let lost = counted(agent.lost_events, "event");
        say(&format!(
            "{}: the kernel lost {lost}. Give a larger --buffer, or fewer events",
            agent.machine.name
        ));
    }
    let mut faults = agents.into_faults();
    faults.extend(folder.finish().iter().map(RecordError::to_string));
    Ok(Summary { ending, faults })
}

fn prepare(request: &Request, agents: &mut Agents<'_>, folder: &Folder) -> Result<(), Vec<String>> {
    agents.wait_for(Stage::Described, |_| true)?;
    let described: Vec<_> = agents.all.iter().map(|agent| (&agent.machine, &agent.description)).collect();
    let plans = plan::plans(request, &described, agents.say)?;
    for (agent, plan) in agents.all.iter().zip(plans) {
        if let Some(trace) = &plan.trace {
            let cpus = agent.description.identity.cpus;
            (agents.say)(&format!(
                "{}: {} on the {} clock, with {} of buffer per CPU ({})",
                agent.machine.name,
                counted(trace.events.len() as u64, "event type"),
                trace.clock.name(),
                size(trace.buffer_bytes),
                counted(cpus.into(), "CPU"),
            ));
        }
        agent.send(&Order::Prepare(plan));
    }
    agents.wait_for(Stage::Prepared, |_| true)?;
    let until = match (request.command.is_empty(), request.duration) {
        (_, Some(duration)) => format!("for {duration:?}"),
        (false, None) => "until the command ends".into(),
        (true, None) => "until Ctrl-C".into(),
    };
    let line = if request.stop_on.is_some() { ", or until a line matches" } else { "" };
    (agents.say)(&format!("recording {until}{line}; the folder takes at most {}", size(folder.most_bytes())));
    Ok(())
}

/// A machine that hosts others comes first, and the outermost before the rest.
fn level(agent: &Agent) -> usize {
    match (agent.description.is_host, agent.description.is_guest) {
        (true, false) => 0,
        (true, true) => 1,
        (false, _) => INNERMOST,
    }
}

const INNERMOST: usize = 2;

fn start(request: &Request, agents: &mut Agents<'_>) -> Result<Option<Child>, Vec<String>> {
    for turn in 0..=INNERMOST {
        agents.all.iter().filter(|agent| level(agent) == turn).for_each(|agent| agent.send(&Order::Start));
        agents.wait_for(Stage::Started, |agent| level(agent) == turn)?;
    }
    let Some((program, arguments)) = request.command.split_first() else { return Ok(None) };
    let spawned = Command::new(program).args(arguments).spawn();
    spawned.map(Some).map_err(|cause| vec![RecordError::Run { program: program.into(), cause }.to_string()])
}

/// Waits until the recording should end.
fn wait_for_ending(request: &Request, agents: &mut Agents<'_>, command: &mut Option<Child>) -> Ending {
    let deadline = request.duration.map(|duration| Instant::now() + duration);
    loop {
        if agents.is_asked_to_end() {
            return Ending::AsAsked;
        } else if let Some(status) = command.as_mut().and_then(|command| command.try_wait().ok()?) {
            return Ending::Command(status);
        } else if agents.has_faults() {
            return Ending::Fault;
        } else if !agents.handle_event(deadline) {
            return Ending::AsAsked;
        }
    }
}

/// Stops all tracing, and then collects what is left.
fn stop(request: &Request, agents: &mut Agents<'_>) {
    let begun = Instant::now();
    for (outward, turn) in (0..).zip((0..=INNERMOST).rev()) {
        let keep = request.last.map(|last| last + begun.elapsed() + HOST_MARGIN * outward);
        let is_due = |agent: &Agent| level(agent) == turn;
        agents.all.iter().filter(|agent| is_due(agent)).for_each(|agent| agent.send(&Order::Stop { keep }));
        agents.wait_while_stopping(Stage::Stopped, is_due, keep.map(|_| Instant::now() + LONGEST_STOP));
    }
    agents.all.iter().for_each(|agent| agent.send(&Order::Finish));
    agents.wait_while_stopping(Stage::Finished, |_| true, None);
}

fn end_command(command: &mut Child, agents: &mut Agents<'_>) {
    let is_running = |command: &mut Child| matches!(command.try_wait(), Ok(None));
    if is_running(command) && !agents.command_got_signal {
        _ = kill_process(Pid::from_child(command), Signal::TERM);
    }
    let deadline = Instant::now() + LONGEST_COMMAND_END;
    while is_running(command) {
        if !agents.handle_event(Some(deadline)) {
            return (agents.say)(&format!("the command is still running, as process {}", command.id()));
        }
    }
}
