//! Which clock each buffer ran on, and so which buffers' stamps can be compared.
//!
//! trace-cmd notes no clock for each buffer. TRACECLOCK is that of the first instance that it recorded,
//! which need not be the top one. Every buffer's label is the clock of the top instance. In a guest's
//! file it is that of the host's top instance. `convert` and `split` can turn it into `local`.

use syncline_clock::Rate;
use syncline_event::{Clock, ClockKind, SortShort};

use super::buffer::Buffer;
use super::options::Options;
use crate::clock;

/// Buffers whose stamps can be compared.
pub(super) struct Group<'a> {
    pub clock: Clock,
    pub buffers: Vec<&'a Buffer>,
    pub earlier_boot: bool,
    /// Whether the top instance ran on this clock too. That is where `--date` is measured.
    pub has_top_clock: bool,
    /// Its clock is another than the others', whatever its name.
    is_apart: bool,
}

/// The buffers that have events, by clock; at least one group, and this boot's first.
pub(super) fn by_clock<'a>(buffers: &'a [Buffer], options: &Options) -> Vec<Group<'a>> {
    let top_label = buffers.first().and_then(|top| top.clock.as_deref());
    let first = options.statistics.first();
    let first_now = first.and_then(|first| first.now);
    let recorded = recorded_clock(top_label, first_now.map(|now| now.in_ticks), options);
    let top_clock = match first {
        Some(first) if !first.buffer.is_empty() => top_label.map(|label| labelled(label, options)),
        _ => Some(recorded.clone()),
    };
    let group = |clock: Clock, is_apart: bool, earlier_boot| {
        let has_top_clock = !is_apart && top_clock.as_ref() == Some(&clock);
        Group { clock, buffers: Vec::new(), earlier_boot, has_top_clock, is_apart }
    };

    let mut groups: Vec<Group> = Vec::new();
    for buffer in buffers.iter().filter(|buffer| buffer.cpus.iter().any(|(_, place)| !place.is_empty())) {
        let position = options.statistics.iter().position(|statistics| statistics.buffer == buffer.name);
        let differing = position.zip(first_now).and_then(|(position, first_now)| {
            options.statistics[position].now.filter(|now| !now.can_follow(first_now, position))
        });
        // Labels that differ are not trace-cmd's, and each is its buffer's own.
        let own_label = buffer.clock.as_deref().filter(|&label| top_label.is_some_and(|top| top != label));
        let clock = match (own_label, differing) {
            (Some(label), _) => labelled(label, options),
            (None, Some(now)) => clock::unnamed(now.in_ticks),
            (None, None) => recorded.clone(),
        };
        let earlier_boot = options.earlier_boots.contains(&buffer.name);
        let is_apart = earlier_boot || differing.is_some();
        match groups.iter_mut().find(|group| group.clock == clock && !group.is_apart && !is_apart) {
            Some(group) => group.buffers.push(buffer),
            None => groups.push(Group { buffers: vec![buffer], ..group(clock, is_apart, earlier_boot) }),
        }
    }
    if groups.is_empty() {
        groups.push(group(recorded, false, false));
    }
    groups.sort_short_by_key(|group| (group.earlier_boot, group.is_apart));
    groups
}

/// The clock of the first instance that was recorded: the likeliest that has the unit of its statistics.
fn recorded_clock(label: Option<&str>, in_ticks: Option<bool>, options: &Options) -> Clock {
    let selected = options.trace_clock.as_deref().and_then(clock::selected);
    let names = [selected, options.tsc_rate.map(|_| "x86-tsc"), label];
    let has_unit = |clock: &Clock| {
        let counts_ticks = clock.kind == ClockKind::Cycles || clock.rate != Some(Rate::ONE);
        in_ticks.is_none_or(|in_ticks| in_ticks == counts_ticks)
    };
    let found = names.into_iter().flatten().map(|name| labelled(name, options)).find(has_unit);
    found.unwrap_or_else(|| clock::unnamed(in_ticks == Some(true)))
}

fn labelled(label: &str, options: &Options) -> Clock {
    let clock = clock::named(if label == "tsc2nsec" { "x86-tsc" } else { label });
    if clock.kind == ClockKind::Cycles { Clock { rate: options.tsc_rate, ..clock } } else { clock }
}

#[cfg(test)]
mod tests {
    use super::super::compression::Compression;
    use super::super::statistics;
    use super::*;

    /// Groups instances that are given as a name and a `now ts`. A star marks the top instance's clock.
    fn groups(label: &str, selected: &str, instances: &[(&str, &str)]) -> Vec<String> {
        let mut options = Options { trace_clock: Some(format!("global {selected}")), ..Options::default() };
        let buffer = |name: &str, bytes| Buffer {
            name: name.to_owned(),
            clock: Some(label.to_owned()),
            page_bytes: 4096,
            compression: Compression::None,
            cpus: vec![(0, 0..bytes)],
        };
        let mut buffers = vec![buffer("", 0)];
        for (name, now) in instances {
            if !name.is_empty() {
                statistics::read(&format!("\nBuffer: {name}\n\n"), &mut options.statistics);
            }
            statistics::read(&format!("CPU: 0\nentries: 5\nnow ts: {now}\n"), &mut options.statistics);
            buffers.push(buffer(name, 4096));
        }
        let show = |group: &Group| {
            let names: Vec<_> = group.buffers.iter().map(|buffer| &buffer.name).collect();
            let unit = if group.clock.rate.is_none() { " in ticks" } else { "" };
            format!("{}{unit}{} {names:?}", group.clock.name, if group.has_top_clock { "*" } else { "" })
        };
        by_clock(&buffers, &options).iter().map(show).collect()
    }

    #[test]
    fn an_instance_recorded_alone_has_its_own_clock_and_not_the_top_ones() {
        assert_eq!(groups("local", "[mono]", &[("a", "5.0")]), [r#"mono ["a"]"#]);
        assert_eq!(groups("local", "[local]", &[("a", "5.0")]), [r#"local* ["a"]"#]);
    }

    #[test]
    fn a_guests_clock_outranks_the_label_that_its_host_wrote() {
        assert_eq!(groups("mono", "[boot]", &[("", "")]), [r#"boot* [""]"#]);
        assert_eq!(groups("local", "[x86-tsc]", &[("", "")]), [r#"x86-tsc in ticks* [""]"#]);
    }

    #[test]
    fn the_label_counts_where_nothing_else_names_a_clock_and_the_unit_fits() {
        assert_eq!(groups("mono", "", &[("", "5.0")]), [r#"mono* [""]"#]);
        assert_eq!(groups("mono", "", &[("", "5")]), [r#"unknown in ticks* [""]"#]);
    }

    #[test]
    fn instances_whose_clocks_showed_other_times_are_kept_apart() {
        let instances =
            [("", "50.000"), ("a", "50.002"), ("ahead", "90.1"), ("behind", "49.9"), ("tsc", "77")];
        let expected = [
            r#"mono* ["", "a"]"#,
            r#"unknown ["ahead"]"#,
            r#"unknown ["behind"]"#,
            r#"unknown in ticks ["tsc"]"#,
        ];
        assert_eq!(groups("mono", "[mono]", &instances), expected);
    }
}
