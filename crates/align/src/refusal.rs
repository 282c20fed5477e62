//! Why an input has no place, and what would give it one.

use syncline_clock::windows::{Margin, NoMatch};
use syncline_event::text::grouped;
use syncline_event::{ClockKind, Domain};
use syncline_kernel::Topic;

use crate::Refusal;
use crate::case::Case;
use crate::claim::Claim;
use crate::hearing::Hearing;
use crate::witness::Testimony;
use crate::witness::declared::may_share_boot;

const RECORD_KVM: &str = "Record both at the same time, the host with `trace-cmd record -e kvm:kvm_entry -e kvm:kvm_exit -e kvm:kvm_msr` and the guest with `trace-cmd record -e sched -e msr:write_msr -e timer:hrtimer_expire_entry`";
const RECORD_PACKETS: &str = "Separate machines are aligned by LTTng's net_dev_queue and net_if_receive_skb events, or roughly by their wall clocks with `trace-cmd record --date`";
const RECORD_SWITCHES: &str = "Record both at the same time, with sched_switch on every CPU in the kernel's trace and `lttng add-context -u -t vtid` in user space";

pub(crate) fn explain(case: &Case<'_>, hearing: &Hearing, input: usize, reference: usize) -> Refusal {
    let (reason, how_to_record) = reason(case, hearing, input, reference);
    let name = case.name(input);
    let remedy = if case.traces[input].span().is_none() {
        "Give it alone, or leave it out.".into()
    } else {
        let rate = if case.paces[input].rate.is_none() {
            format!(" and `--rate {name}=FREQUENCY`")
        } else {
            String::new()
        };
        format!("{how_to_record}. Or, if you know how they lie, give `--offset {name}=TIME`{rate}.")
    };
    Refusal { input, name: name.into(), reason, remedy }
}

fn reason(case: &Case<'_>, hearing: &Hearing, input: usize, reference: usize) -> (String, &'static str) {
    let (trace, reference_name) = (&case.traces[input], case.name(reference));
    let is_user =
        trace.about().domain == Domain::User || case.traces[reference].about().domain == Domain::User;
    let how_to_record = if is_user { RECORD_SWITCHES } else { RECORD_KVM };
    if trace.span().is_none() {
        return ("Its events have no time stamps.".into(), how_to_record);
    }
    if let Some(&counter) =
        [input, reference].iter().find(|&&each| case.paces[each].kind == ClockKind::Sequence)
    {
        return (
            format!("The clock of {} counts events, not time.", case.name(counter)),
            "Record with `trace-cmd record -C mono`",
        );
    }
    let set_back = case.order.iter().find(|&&each| each != input && case.traces[each].was_set_back());
    if let Some(&other) = set_back.filter(|_| hearing.linked.together(input, reference)) {
        let reason = format!(
            "It is aligned only with {}, whose clock was set back and shows some times twice.",
            case.name(other)
        );
        return (reason, "Record with `trace-cmd record -C mono`, a clock that cannot be set");
    }

    if let Some(host) = hearing
        .hostings(input)
        .next()
        .map(|edge| edge.to)
        .filter(|&host| !hearing.linked.together(host, reference))
    {
        return (format!("It is a guest of {}, which cannot be placed.", case.name(host)), RECORD_PACKETS);
    }
    if let Some(reason) = by_its_clock(case, hearing, input, reference) {
        return reason;
    }
    if [input, reference].iter().all(|&host| case.order.iter().any(|&guest| hearing.runs_inside(guest, host)))
    {
        return (
            format!(
                "It and {reference_name} are both hosts. Neither ran the other, and they share no packets or time of day."
            ),
            RECORD_PACKETS,
        );
    }

    let wrong_host = Claim::towards_host(case, input)
        .filter(|(id, _)| case.traces.iter().all(|other| other.about().declared.trace_id != Some(*id)));
    let preface = wrong_host.map_or(String::new(), |(id, _)| {
        format!("Its recorded offsets are for a host's file (trace id {id:#x}) that was not given. ")
    });
    let heard = hearing.failures.iter().filter_map(|(from, to, failure)| {
        let other = if *from == input { *to } else { *from };
        ((*from == input || *to == input) && hearing.linked.together(other, reference))
            .then_some((case.name(other), failure))
    });
    let weight = |(_, failure): &(&str, &Testimony)| match failure {
        Testimony::Contradicts { method, .. }
            if method != "same clock" || case.same_boot(input, reference) == Some(true) =>
        {
            (2, 0)
        }
        Testimony::NoMatch(NoMatch { ambiguous, margin }) => (i32::from(*ambiguous), margin.best as i64),
        _ => (-1, 0),
    };
    let finding = match heard.max_by_key(weight) {
        Some((other, Testimony::Contradicts { method, checked, impossible })) => format!(
            "Aligned with {other} as the files say ({method}), {} of {} events are impossible, and no other alignment fits. They are probably not from one run.",
            grouped(*impossible),
            grouped(*checked),
        ),
        Some((
            other,
            Testimony::NoMatch(NoMatch { ambiguous: true, margin: Margin { best, runner_up } }),
        )) => format!(
            "Its events fit {other} at several offsets about equally well (scores {best:.0} and {runner_up:.0}), as a periodic workload does."
        ),
        Some((other, Testimony::NoMatch(NoMatch { margin: Margin { best, runner_up }, .. }))) => format!(
            "Its events fit {other} at no offset better than by chance (best score {best:.0}, next {runner_up:.0}). They may not be from one run, or overlap too little."
        ),
        _ if is_user && !case.traces.iter().any(|each| each.recorded(Topic::Switch)) => {
            format!(
                "It does not share a clock with {reference_name}, and no input has the context switches to align them by."
            )
        }
        _ => format!(
            "It shares no clock, events or packets with {reference_name}, and no input has the kvm_entry and kvm_exit events of a host."
        ),
    };
    (preface + &finding, how_to_record)
}

/// For an input that only its clock could place: a clock log, a log that counts from a boot, or a second tracer.
fn by_its_clock(
    case: &Case<'_>,
    hearing: &Hearing,
    input: usize,
    reference: usize,
) -> Option<(String, &'static str)> {
    let (about, other) = (case.traces[input].about(), case.traces[reference].about());
    let is_local =
        |&each: &usize| case.paces[each].kind == ClockKind::Local && may_share_boot(case, input, each);
    let is_second_tracer = || {
        other.domain == Domain::Kernel
            && may_share_boot(case, input, reference)
            && case.paces[input].kind != case.paces[reference].kind
            && hearing.failures.iter().all(|(from, to, _)| *from != input && *to != input)
    };
    Some(match about.domain {
        _ if case.is_clock_log(input) => match case.order.iter().copied().find(is_local) {
            Some(local) => (
                format!("{} is on ftrace's default clock, `local`, which no program can read.", case.name(local)),
                "Record with `trace-cmd record -C mono`, or add `-e timer:hrtimer_expire_entry -e sched:sched_switch`",
            ),
            None => (
                "Nothing shows a trace to be from the boot that it logged: their host names, kernels or times differ, or the clock log of another boot fits as well.".into(),
                "Give only the log that `syncline clocks` wrote beside the tracer, on the same machine",
            ),
        },
        Domain::Log if case.is_nameless_log(input) && hearing.has_several_machines(case) && case.options.names.iter().all(|each| each.0 != input) => (
            "Its stamps count from a boot, and it does not say of which of the machines.".into(),
            "Say whose it is with `--name INPUT=HOSTNAME`",
        ),
        Domain::Log if case.same_release(input, reference) == Some(false) => (
            format!("It is from another kernel than {}.", case.name(reference)),
            "Save dmesg in the boot that was recorded",
        ),
        Domain::Log => (
            format!("Its stamps count from a boot, on a clock ({}) that no other input has at those times.", about.clock.name),
            "dmesg has the clock of plain `perf record` and `trace-cmd record -C perf`, and `journalctl -o short-monotonic` that of `-k mono` and `-C mono`",
        ),
        Domain::Kernel if is_second_tracer() => (
            format!(
                "It names the same host as {}, but another clock ({}, not {}), and they share no context switches.",
                case.name(reference), about.clock.name, other.clock.name
            ),
            "Record sched:sched_switch with both, or give both one clock: `trace-cmd record -C mono`, `perf record -k mono`",
        ),
        _ => return None,
    })
}
