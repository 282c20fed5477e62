//! The folders that `syncline record` makes. What lies in one is of one machine, which has the folder's name,
//! unless it names another host.

use std::path::Path;

use super::identity::are_one_host;
use super::trace::Trace;

const CLOCK_LOG: &str = "clocks.log";

/// The name of the machine in whose folder `trace` lies.
pub(super) fn machine_name<'a>(trace: &Trace<'a>, all: &[Trace<'a>]) -> Option<&'a str> {
    let folder = trace.input.path.parent()?;
    let beside = || all.iter().filter(|other| other.input.path.parent() == Some(folder));
    let is_recorded = |log: &&Trace<'_>| {
        log.is_clock_log() && log.about().declared.trace_id.is_some() && log.input.path.ends_with(CLOCK_LOG)
    };
    let log = beside().find(is_recorded)?;
    // Someone has gathered several machines' files here.
    if beside().any(|other| other.is_another_boot(log)) {
        return None;
    }
    // A log or a file of spans may hold other hosts' events.
    let is_one_of_several = trace.about().part.is_some() && !trace.is_kernel();
    let is_elsewhere = match [trace, log].map(|it| it.about().machine.hostname.as_deref()) {
        [Some(own), theirs] => theirs.is_none_or(|theirs| !are_one_host(own, theirs)),
        [None, theirs] => is_one_of_several && theirs.is_some(),
    };
    if is_elsewhere {
        return None;
    }
    let name = log.input.path.parent().and_then(Path::file_name).and_then(|name| name.to_str());
    name.or(log.about().machine.hostname.as_deref())
}
