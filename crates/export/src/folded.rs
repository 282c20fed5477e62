//! perf's samples as folded stacks, which flame graph tools read: one line for each stack, with its count.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};

use syncline_event::text::printable;
use syncline_timeline::{Error, Selection, Timeline};

use crate::Summary;

/// A stack starts with its thread's name. The machine and the event come before it if there are several.
pub fn write_folded(timeline: &Timeline, selection: &Selection, out: impl Write) -> Result<Summary, Error> {
    let (is_sample, mut profiles) = (timeline.sample_kinds(), BTreeMap::<_, BTreeMap<String, u64>>::new());
    timeline.visit(selection, |entry| {
        let (input, kind) = (entry.position.input, entry.event.record.kind as usize);
        if is_sample[input][kind] {
            let thread = entry.thread().comm.map_or("<...>".into(), String::from);
            let frames = [thread].into_iter().chain(entry.call_chain().into_iter().rev());
            let stack = frames.map(|frame| as_frame(&frame)).collect::<Vec<_>>().join(";");
            let profile = (entry.machine(), timeline.inputs[input].about().kinds[kind].name.as_str());
            *profiles.entry(profile).or_default().entry(stack).or_default() += 1;
        }
        Ok::<(), Error>(())
    })?;
    let (mut out, mut events) = (BufWriter::new(out), 0);
    for (&(machine, event), stacks) in &profiles {
        let roots = [
            (
                profiles.keys().any(|other| other.0 != machine),
                timeline.alignment.machines[machine].name.as_str(),
            ),
            (profiles.keys().any(|other| other.1 != event), event),
        ];
        let root: String = roots.iter().filter(|root| root.0).map(|root| as_frame(root.1) + ";").collect();
        for (stack, count) in stacks {
            writeln!(out, "{root}{stack} {count}").map_err(Error::Write)?;
            events += count;
        }
    }
    out.flush().map_err(Error::Write)?;
    let notice =
        (events == 0).then(|| "Folded stacks need perf's samples of a counter or a timer, not of a tracepoint. Record them with `perf record -g -e cpu-clock`.".into());
    Ok(Summary { events, notices: Vec::from_iter(notice) })
}

fn as_frame(name: &str) -> String {
    printable(name).replace(';', ":")
}
