//! Which inputs are of one machine, who hosts whom, and what to call each.

use std::collections::BTreeMap;
use std::path::Path;

use crate::case::Case;
use crate::edge::Relation;
use crate::hearing::Hearing;
use crate::witness::vm;
use crate::{Machine, logs};

/// The input whose clock is the timeline unless the user says otherwise: the outermost host's kernel
/// trace, and among equals the one with the most events.
pub(crate) fn default_reference(case: &Case<'_>, hearing: &Hearing) -> usize {
    let preference = |&input: &usize| {
        let (trace, is_log) = (&case.traces[input], logs::is_on_wall_clock(case, input));
        let guests = case.order.iter().filter(|&&other| hearing.runs_inside(other, input)).count();
        (
            trace.span().is_none(),
            hearing.hostings(input).next().is_some(),
            !trace.is_kernel(),
            std::cmp::Reverse(guests),
            is_log,
            is_log && !logs::is_dated(case, input),
        )
    };
    case.order.iter().copied().min_by_key(preference).unwrap_or_default()
}

/// The machines, each host before its guests, and each input's index among them.
pub(crate) fn describe(case: &Case<'_>, hearing: &Hearing, reference: usize) -> (Vec<Machine>, Vec<usize>) {
    let groups = &hearing.machines;
    let mut leaders: Vec<usize> = case
        .order
        .iter()
        .copied()
        .filter(|&input| case.order.iter().find(|&&other| groups.together(other, input)) == Some(&input))
        .collect();
    leaders.sort_by_key(|&input| !hearing.linked.together(input, reference));
    let host_of = |input: usize| {
        hearing.hostings(input).map(|edge| edge.to).find(|&host| !hearing.runs_inside(host, input))
    };

    let (mut machines, mut machine_of) = (Vec::<Machine>::new(), vec![0; case.traces.len()]);
    let mut pending: Vec<(usize, Option<usize>)> =
        leaders.iter().rev().filter(|&&input| host_of(input).is_none()).map(|&input| (input, None)).collect();
    while let Some((leader, parent)) = pending.pop() {
        let members: Vec<usize> =
            case.order.iter().copied().filter(|&input| groups.together(input, leader)).collect();
        members.iter().for_each(|&input| machine_of[input] = machines.len());
        let guests = leaders
            .iter()
            .rev()
            .filter(|&&guest| host_of(guest).is_some_and(|host| groups.together(host, leader)));
        pending.extend(guests.map(|&guest| (guest, Some(machines.len()))));

        let mut vcpus = BTreeMap::new();
        for edge in hearing.hostings(leader) {
            if let Relation::Guest(threads) = &edge.relation {
                vcpus.extend(threads.iter().filter(|(_, tid)| **tid > 0));
            }
        }
        let name = unused(name(case, hearing, &members), &machines);
        machines.push(Machine { name, parent, vcpus: vcpus.into_iter().collect() });
    }
    (machines, machine_of)
}

fn name(case: &Case<'_>, hearing: &Hearing, members: &[usize]) -> String {
    let given =
        case.options.names.iter().rfind(|(input, _)| members.contains(input)).map(|(_, name)| name.as_str());
    let declared = hearing
        .hostings(members[0])
        .filter_map(|edge| vm::declaration(case, edge.from, edge.to))
        .map(|guest| guest.name.as_str());
    let hostnames =
        members.iter().filter_map(|&input| case.traces[input].about().machine.hostname.as_deref());
    let file = Path::new(case.name(members[0])).file_stem().and_then(|stem| stem.to_str());
    let says_something = |name: &&str| {
        !["", "-", "(none)", "localhost", "localhost.localdomain"].contains(name)
            && !name.starts_with("unnamed-")
    };
    given
        .or_else(|| declared.chain(hostnames).chain(file).find(says_something))
        .unwrap_or("machine")
        .to_owned()
}

fn unused(name: String, machines: &[Machine]) -> String {
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    let mut names = [name.clone()].into_iter().chain(numbered);
    names.find(|name| machines.iter().all(|machine| machine.name != *name)).unwrap_or_default()
}
