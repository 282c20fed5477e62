//! Why an input has no place, and what would give it one.

use std::collections::BTreeSet;

use syncline_clock::windows::{Margin, NoMatch};
use syncline_event::text::grouped;
use syncline_event::{ClockKind, Domain};
use syncline_kernel::{Topic, kvm_events};

use super::timeline::Report;
use crate::claim::{Claim, Weight};
use crate::discover::has_several_machines;
use crate::edge::Failure;
use crate::error::Refusal;
use crate::events::Tally;
use crate::graph::Graph;
use crate::ids::InputId;
use crate::inputs::Inputs;
use crate::reference::Reference;
use crate::wall::{Gaps, Undatable, WallSurvey};

const RECORD_PACKETS: &str = "Separate machines are aligned by the packets that both saw. Run `tcpdump -w FILE` on each, and add `-e net` to its trace";
const RECORD_NET_EVENTS: &str = "On the machine of the capture, add `-e net -e irq:softirq_exit` to the kernel trace, or run `syncline clocks` there";
const READ_WALL_CLOCK: &str = "Record with `syncline clocks -o clocks.log -- COMMAND` around the tracer, or with `perf record -k mono` or `trace-cmd record --date`";
const RECORD_ONE_CLOCK: &str = "If they are two tracers on one machine, record both on one clock, as with `trace-cmd record -C mono` and `perf record -k mono`, and give `--same-clock`";
const RECORD_THREADS: &str = "Record sched:sched_switch on every CPU of its machine at the same time. Its events must contain the kernel's thread ids";
const RECORD_SWITCHES: &str = "Record both at the same time, with sched_switch on every CPU in the kernel's trace and `lttng add-context -u -t vtid` in user space";

/// The reason, and how to record so that it does not arise.
type Explanation = (String, String);

pub(super) fn explain(report: &Report<'_>, refused: impl Iterator<Item = InputId>) -> Vec<Refusal> {
    let several = std::cell::LazyCell::new(|| has_several_machines(report.inputs, report.graph));
    let refusal = |input: InputId| {
        let (trace, name) = (&report.inputs[input], report.inputs[input].name());
        let (reason, remedy) = match report.wall.dated.get(&input) {
            _ if let Some(explanation) = by_its_machine(report, input) => explanation,
            Some(Err(why)) if trace.is_log() || (trace.is_applications() && !was_tried(report, input)) => {
                undatable(report.inputs, report.wall, input, why)
            }
            _ if trace.span().is_none() => {
                ("Its events have no timestamps.".into(), "Give it alone, or leave it out.".into())
            }
            _ => {
                let (reason, how_to_record) = reason(report, input, *several);
                let rate = if trace.pace.rate.is_none() {
                    format!(" and `--rate {name}=FREQUENCY`")
                } else {
                    String::new()
                };
                (
                    reason,
                    format!(
                        "{how_to_record}. Or, if you know their offset, give `--offset {name}=TIME`{rate}."
                    ),
                )
            }
        };
        Refusal { input: input.0, name: trace.label(), reason, remedy }
    };
    refused.map(refusal).collect()
}

/// For a program's input whose events do fit a kernel's trace.
fn by_its_machine(
    &Report { inputs, graph, reference, .. }: &Report<'_>,
    input: InputId,
) -> Option<Explanation> {
    let name = |input: InputId| inputs[input].name();
    let mut own = graph.attempts.iter().filter(|attempt| attempt.pair.from.input == input);
    if let Some([one, other]) = own.find_map(|attempt| match attempt.failure {
        Failure::FitsAnother(rival) => Some([attempt.pair.to.input, rival].map(name)),
        _ => None,
    }) {
        return Some((
            format!("Its events fit both {one} and {other}, which may be from replicas that work in step."),
            format!("Say which machine it is from, with `--name {}=MACHINE`.", name(input)),
        ));
    }
    let kernel = graph.machines.of(input).iter().copied().find(|&other| inputs[other].is_kernel());
    let is_apart =
        |&kernel: &InputId| inputs[input].is_applications() && !graph.linked.together(kernel, reference);
    let kernel = name(kernel.filter(is_apart)?);
    Some((
        format!("It is from the machine of {kernel}, which cannot be aligned."),
        format!("Solve the problem with {kernel} first."),
    ))
}

/// Why a log that the user chose as the reference cannot be one, if so.
pub(crate) fn cannot_be_reference(
    inputs: &Inputs<'_>,
    graph: &Graph,
    wall: &WallSurvey,
    reference: Reference,
) -> Option<String> {
    let log = Some(reference.input).filter(|&log| log != reference.anchor)?;
    let has_steps = |dated: &crate::wall::Dated| {
        let spans_step = |history: &crate::wall::History| {
            let span =
                graph.edges_from(log.clock()).find(|edge| edge.pair.to == history.on).zip(inputs[log].span());
            span.is_some_and(|(edge, span)| {
                history
                    .steps
                    .iter()
                    .any(|step| span.map(|x| edge.common.estimate.at(x)).overlaps(step.within))
            })
        };
        inputs[log].read.epochs.was_set_back()
            || graph.edges_from(log.clock()).any(|edge| !edge.jumps.is_empty())
            || dated.history.is_some_and(|index| spans_step(&wall.histories[index]))
    };
    let why = match wall.dated.get(&log)? {
        Err(why) => <[String; 2]>::from(undatable(inputs, wall, log, why)).join(" "),
        Ok(dated) if has_steps(dated) => {
            "Its clock, or one that it is aligned with, was stepped while it was written. So other times cannot be converted to it. Leave out --reference, and use --time tod.".into()
        }
        Ok(_) => return None,
    };
    Some(format!("{} cannot be the reference. {why}", inputs[log].name()))
}

fn undatable(inputs: &Inputs<'_>, wall: &WallSurvey, log: InputId, why: &Undatable) -> Explanation {
    let (anchor, needed) = (&inputs[wall.anchor], Gaps::of(&inputs[log]).options_needed());
    let give = |options: Vec<&str>| format!("Give {}.", options.join(" and "));
    match (why, inputs.such(|trace| trace.is_clock_log()).first().map(|&clocks| inputs[clocks].name())) {
        (Undatable::Overlaps { with, ways }, _) => {
            let (how_many, other) = (if *ways == 0 { "no" } else { "more than one" }, inputs[*with].name());
            (
                format!(
                    "Its timestamps lack a time zone, year or date, and {how_many} choice makes it overlap {other}."
                ),
                give(needed),
            )
        }
        (Undatable::OtherZoneThan(sibling), _) => (
            format!(
                "It has the same layout as {}, but overlaps the traces only in a different time zone. It may be an older, rotated log.",
                inputs[*sibling].name()
            ),
            give(needed),
        ),
        (Undatable::Invalid(why), _) => (
            format!("Its timestamps cannot be converted to UTC: {why}."),
            "Check --log-tz, --log-year and --log-date.".into(),
        ),
        (Undatable::NoHistory, _) if anchor.is_wall_stamped() => (
            format!(
                "Its timestamps and those of {} lack different parts (time zone, year or date).",
                anchor.name()
            ),
            give(
                BTreeSet::from_iter([needed, Gaps::of(anchor).options_needed()].concat())
                    .into_iter()
                    .collect(),
            ),
        ),
        (Undatable::NoHistory, Some(clocks)) => (
            format!("It needs {clocks}, which cannot be aligned."),
            format!("Solve the problem with {clocks} first."),
        ),
        (Undatable::NoHistory, None) if inputs[log].about().declared.relayed => (
            format!(
                "It uses the wall clock, but {} has no reading of that clock. A collector took its timestamps, so they cannot be compared with the times when threads ran.",
                anchor.name()
            ),
            format!(
                "{READ_WALL_CLOCK}, or give the program's own log. Or give `--offset {}=TIME`.",
                inputs[log].name()
            ),
        ),
        (Undatable::NoHistory, None) => (
            format!(
                "It uses the wall clock, but {} has no reading of that clock. Its lines also match no threads or write calls in any trace.",
                anchor.name()
            ),
            format!(
                "{READ_WALL_CLOCK}, or record sched:sched_switch and have each line name its thread. Or give `--offset {}=TIME`.",
                inputs[log].name()
            ),
        ),
    }
}

fn record_kvm(report: &Report<'_>, input: InputId) -> String {
    let architecture = [report.reference, input]
        .into_iter()
        .find_map(|each| report.inputs[each].reader.vocabulary.architecture());
    let events = kvm_events(architecture);
    format!(
        "Record both at the same time, the host with `trace-cmd record -e {}` and the guest with `trace-cmd record -e {} -e timer:hrtimer_expire_entry`",
        events.host.join(" -e "),
        events.guest.join(" -e "),
    )
}

fn reason(report: &Report<'_>, input: InputId, has_several_machines: bool) -> Explanation {
    let Report { inputs, graph, reference, .. } = *report;
    let (trace, reference_name) = (&inputs[input], inputs[reference].name());
    if let Some(counter) =
        [trace, &inputs[reference]].iter().find(|each| each.pace.kind == ClockKind::Sequence)
    {
        return (
            format!("The clock of {} counts events, not time.", counter.name()),
            "Record with `trace-cmd record -C mono`".into(),
        );
    }
    if let Some(host) = graph
        .hostings(input)
        .next()
        .map(|edge| edge.pair.to.input)
        .filter(|&host| !graph.linked.together(host, reference))
    {
        return (
            format!("It is a guest of {}, which cannot be aligned.", inputs[host].name()),
            RECORD_PACKETS.into(),
        );
    }
    if let Some((reason, how_to_record)) = by_its_clock(report, input, has_several_machines) {
        return (reason, how_to_record.into());
    }
    if [input, reference].iter().any(|&each| inputs[each].about().domain == Domain::Capture) {
        let shares_none =
            || format!("It shares no packets with {reference_name}, or with any other aligned input.");
        return (by_its_events(report, input).unwrap_or_else(shares_none), RECORD_NET_EVENTS.into());
    }
    let kernels = &inputs.kernels;
    if [input, reference].iter().all(|&host| kernels.iter().any(|&guest| graph.runs_inside(guest, host))) {
        let reason = format!(
            "It and {reference_name} are both hosts. Neither is a guest of the other, and they share no packets or time of day."
        );
        return (reason, RECORD_PACKETS.into());
    }
    let is_user = [input, reference]
        .iter()
        .any(|&each| matches!(inputs[each].about().domain, Domain::User | Domain::Log));
    let set_back = kernels.iter().map(|&each| &inputs[each]).find(|each| {
        !std::ptr::eq(each.input, trace.input)
            && each.read.epochs.was_set_back()
            && (is_user || each.host().is_some())
    });
    if let Some(other) = set_back {
        let reason = format!(
            "It could be aligned only with {}, whose clock was set back and shows some times twice.",
            other.name()
        );
        return (reason, "Record with `trace-cmd record -C mono`, a clock that cannot be set".into());
    }

    let wrong_host = Claim::towards_host(inputs, input)
        .filter(|(id, _)| inputs.traces.iter().all(|other| other.about().declared.trace_id != Some(*id)));
    let preface = wrong_host.map_or(String::new(), |(id, _)| {
        format!("Its recorded offsets refer to a host trace (trace id {id:#x}) that was not given. ")
    });
    let finding = by_its_events(report, input).unwrap_or_else(|| match is_user && !inputs.traces.iter().any(|each| each.recorded(Topic::Switch)) {
        true => format!("It does not share a clock with {reference_name}, and no input has the context switches that are needed to align them."),
        false if [input, reference].iter().all(|&each| inputs[each].recorded(Topic::Switch)) => format!("It shares no clock or packets with {reference_name}, and no input has the VM entries and exits of a host. If the two are from one machine, their context switches do not overlap, or repeat too much to be matched."),
        false => format!("It shares no clock, events or packets with {reference_name}, and no input has the VM entries and exits of a host."),
    });
    let remedy = match is_user {
        _ if [input, reference].iter().any(|&each| inputs[each].about().has_spans) => RECORD_THREADS.into(),
        true => RECORD_SWITCHES.into(),
        false if inputs.traces.iter().any(|each| each.host().is_some()) => record_kvm(report, input),
        false => format!("{}. {RECORD_ONE_CLOCK}", record_kvm(report, input)),
    };
    (preface + &finding, remedy)
}

/// The most telling of the attempts to link it with an input that has a place.
fn by_its_events(&Report { inputs, graph, reference, .. }: &Report<'_>, input: InputId) -> Option<String> {
    let attempts = graph.attempts.iter().filter_map(|attempt| {
        let (from, to) = attempt.pair.inputs();
        let other = if from == input { to } else { from };
        let weight = match &attempt.failure {
            Failure::Contradicts { weight: Weight::Suggested, .. } => return None,
            Failure::NoMatch(NoMatch { ambiguous, margin, .. }) => {
                (i32::from(*ambiguous), margin.best as i64)
            }
            Failure::SearchTooLarge => (1, 0),
            _ => (2, 0),
        };
        ([from, to].contains(&input) && graph.linked.together(other, reference)).then_some((
            weight,
            inputs[other].name(),
            &attempt.failure,
        ))
    });
    let (_, other, failure) = attempts.max_by_key(|each| each.0)?;
    let share = |tally: &Tally| format!("{} of {} events", grouped(tally.impossible), grouped(tally.checked));
    Some(match failure {
        Failure::Contradicts { claim, tally, .. } => format!(
            "The recorded alignment with {other} ({claim}) makes {} impossible, and no other alignment fits. They are probably not from the same run.",
            share(tally),
        ),
        Failure::CpusDisagree => format!(
            "Its CPUs match threads of {other} at different offsets, and nothing shows which offset is right. The two may overlap too little, or be from different runs. If you know the threads, give `--vcpu`."
        ),
        Failure::Disproved(Tally { impossible: 0, .. }) => format!(
            "Its events match {other} at one offset, but only if its clock repeatedly drifted faster than the limit allows. It may be from another run of the same workload, or a clock may have been slewed sharply."
        ),
        Failure::Disproved(tally) => format!(
            "Its events roughly match {other} at one offset, but contradict it throughout ({} remain impossible). It may be from another run of the same workload, the host's trace may lack some of its CPUs, or the guest may have been paused or its clock slewed sharply.",
            share(tally),
        ),
        Failure::NoSharedKeys(count) => format!(
            "Its events match {other} at one offset, but the timer writes do not: each side records {} or more, and their values differ. It is from another run of the same workload, or it is a nested guest whose own host is missing.",
            grouped(*count),
        ),
        Failure::FitsAnother(_) => return None,
        Failure::Unusable(why) => format!("Aligning it with {other} failed: {why}."),
        Failure::SearchTooLarge => format!(
            "Its clock's frequency is unknown, a quick search in {other} found no match, and that trace is too large to search at every frequency. Give `--rate` to allow a full search."
        ),
        Failure::NoMatch(NoMatch { may_be_luck: true, margin: Margin { best, runner_up }, .. }) => format!(
            "Its events fit {other} best at one offset (score {best:.0}, next {runner_up:.0}), but the workload is so regular that several offsets can be right, a whole number of periods apart."
        ),
        Failure::NoMatch(NoMatch { ambiguous: true, margin: Margin { best, runner_up }, .. }) => {
            format!(
                "Its events fit {other} at several offsets (scores {best:.0} and {runner_up:.0}). This happens with a periodic workload, or with guests that do the same work. For those, `--vcpu` says which thread is whose."
            )
        }
        Failure::NoMatch(NoMatch { margin: Margin { best, runner_up }, .. }) => format!(
            "Its events do not fit {other} better than by chance at any offset (best score {best:.0}, next {runner_up:.0}). The two may be from different runs, or overlap too little."
        ),
    })
}

fn was_tried(report: &Report<'_>, input: InputId) -> bool {
    report
        .graph
        .attempts
        .iter()
        .any(|attempt| [attempt.pair.from.input, attempt.pair.to.input].contains(&input))
}

/// For an input that only its clock could place: a clock log, a log that counts from a boot, or a second tracer.
fn by_its_clock(
    report: &Report<'_>,
    input: InputId,
    has_several_machines: bool,
) -> Option<(String, &'static str)> {
    let (inputs, trace, reference) = (report.inputs, &report.inputs[input], &report.inputs[report.reference]);
    let was_tried = || was_tried(report, input);
    let is_second_tracer = || {
        reference.is_kernel()
            && trace.may_share_boot(reference)
            && trace.pace.kind != reference.pace.kind
            && !was_tried()
    };
    let has_only_wall_stamps = || {
        let own = inputs.such(|each| !each.is_clock_log() && trace.same_machine(each) == Some(true));
        !own.is_empty() && own.iter().all(|&each| inputs[each].is_wall_stamped())
    };
    Some(match trace.about().domain {
        _ if trace.is_clock_log() && has_only_wall_stamps() => (
            format!("No events align its machine with that of {}.", reference.name()),
            "Capture the packets between the two machines, or give `--pair` for their logs. Otherwise leave this clock log out",
        ),
        _ if trace.is_clock_log() => match inputs.such(|each| each.pace.kind == ClockKind::Local && trace.may_share_boot(each)).first() {
            Some(&local) => (
                format!("{} is on ftrace's default clock, `local`, which no program can read.", inputs[local].name()),
                "Record with `trace-cmd record -C mono`, or add `-e timer:hrtimer_expire_entry -e sched:sched_switch`",
            ),
            None => (
                "No trace is clearly from the same boot as this clock log. Their host names, kernels or times differ, or are not recorded (as in ftrace's text), or another clock log fits equally well.".into(),
                "Give only the log that `syncline clocks` wrote on the same machine while the tracer ran. If the trace names no host, give the clock log's with `--name`",
            ),
        },
        Domain::Log if was_tried() => return None,
        Domain::Log if trace.is_nameless_log() && has_several_machines && trace.given_name.is_none() => (
            "Its timestamps count from boot, and it does not say which of the machines it is from.".into(),
            "Name its machine with `--name INPUT=HOSTNAME`",
        ),
        Domain::Log if trace.same_release(reference) == Some(false) => {
            (format!("It is from another kernel than {}.", reference.name()), "Save dmesg's output during the same boot as the trace")
        }
        Domain::Log if inputs.order.iter().all(|&other| other == input || trace.same_hostname(&inputs[other]) == Some(false)) => (
            "Its timestamps count from boot, and it names a machine that no other input is from.".into(),
            "If that machine has another name in them, give that with `--name INPUT=HOSTNAME`",
        ),
        Domain::Log => (
            format!("Its timestamps count from boot, and no other input covers those times on the same clock ({}).", trace.about().clock.name),
            "Name its clock with `--log-clock`. dmesg uses the same clock as plain `perf record` and `trace-cmd record -C perf`. `journalctl -o short-monotonic` uses the same clock as `-k mono` and `-C mono`",
        ),
        Domain::Kernel if is_second_tracer() => (
            format!(
                "It names the same host as {}, but another clock ({}, not {}), and they share no context switches.",
                reference.name(),
                trace.about().clock.name,
                reference.about().clock.name
            ),
            "Record sched:sched_switch with both, or give both one clock: `trace-cmd record -C mono`, `perf record -k mono`",
        ),
        _ => return None,
    })
}
