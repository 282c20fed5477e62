//! Which inputs are of one machine, who hosts whom, and what to call each.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use syncline_event::{Format, SortShort};

use super::timeline::Report;
use crate::alignment::Machine;
use crate::edge::Relation;
use crate::ids::InputId;
use crate::witness::declaration;

/// The machines, each host before its guests, and each input's index among them.
pub(super) fn describe(report: &Report<'_>) -> (Vec<Machine>, Vec<usize>) {
    let Report { inputs, graph, reference, .. } = *report;
    let mut rank = vec![0; inputs.order.len()];
    inputs.order.iter().enumerate().for_each(|(place, input)| rank[input.0] = place);
    let mut seen = FxHashSet::default();
    let mut leaders: Vec<InputId> =
        inputs.order.iter().copied().filter(|&input| seen.insert(graph.machines.of(input)[0])).collect();
    leaders.sort_short_by_key(|&input| !graph.linked.together(input, reference));
    let host_of = |input| {
        graph.hostings(input).map(|edge| edge.pair.to.input).find(|&host| !graph.runs_inside(host, input))
    };
    let (guests, roots): (Vec<_>, Vec<_>) =
        leaders.iter().rev().map(|&input| (input, host_of(input))).partition(|(_, host)| host.is_some());

    let (mut machines, mut machine_of, mut names) =
        (Vec::<Machine>::new(), vec![0; rank.len()], FxHashSet::default());
    let mut pending: Vec<(InputId, Option<usize>)> =
        roots.into_iter().map(|(input, _)| (input, None)).collect();
    while let Some((leader, parent)) = pending.pop() {
        let mut members = graph.machines.of(leader).to_vec();
        members.sort_short_by_key(|input| rank[input.0]);
        members.iter().for_each(|input| machine_of[input.0] = machines.len());
        let own_guests =
            guests.iter().filter(|(_, host)| host.is_some_and(|host| graph.machines.together(host, leader)));
        pending.extend(own_guests.map(|&(guest, _)| (guest, Some(machines.len()))));

        let mut vcpus = BTreeMap::new();
        for edge in graph.hostings(leader) {
            if let Relation::Guest(threads) = &edge.relation {
                vcpus.extend(threads.iter().filter(|(_, tid)| **tid > 0));
            }
        }
        let name = name(report, &members);
        let mut numbered =
            [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
        let name = numbered.find(|name| names.insert(name.clone())).unwrap_or_default();
        machines.push(Machine { name, parent, vcpus: vcpus.into_iter().collect() });
    }
    (machines, machine_of)
}

fn name<'a>(&Report { inputs, graph, .. }: &Report<'a>, members: &[InputId]) -> &'a str {
    let given = members.iter().find_map(|&input| inputs[input].given_name);
    let declared = graph
        .hostings(members[0])
        .filter_map(|edge| declaration(inputs, edge.pair.from.input, edge.pair.to.input));
    let hostnames = members.iter().filter_map(|&input| inputs[input].about().machine.hostname.as_deref());
    let file = inputs[members[0]].file_stem();
    let says_something = |name: &&str| {
        !["", "-", "(none)", "localhost", "localhost.localdomain"].contains(name)
            && !name.starts_with("unnamed-")
    };
    // Spans with no host are kept apart by their service.
    let first = inputs[members[0]].about();
    let service = first.part.as_deref().filter(|_| first.format == Format::Otlp);
    let mut known = declared.map(|guest| guest.name.as_str()).chain(hostnames).chain(service).chain(file);
    given.or_else(|| known.find(says_something)).unwrap_or("machine")
}
