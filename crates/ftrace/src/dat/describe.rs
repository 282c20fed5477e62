//! What a file says of a buffer's clock and machine, with its contradictions settled.

use syncline_clock::Rate;
use syncline_event::text::counted;
use syncline_event::{About, Clock, ClockKind, Domain, Format, WallOffset};

use super::compression::Compression;
use super::header::{Buffer, Header};
use super::index::of_buffer;
use super::options::Options;
use crate::clock;

/// Buffers whose stamps can be compared.
pub(super) struct Group<'a> {
    clock: Clock,
    pub earlier_boot: bool,
    pub buffers: Vec<&'a Buffer>,
}

/// The buffers that have events, by clock; at least one group, and this boot's first.
pub(super) fn group_by_clock(header: &Header) -> Vec<Group<'_>> {
    let mut groups: Vec<Group> = Vec::new();
    for buffer in
        header.buffers.iter().filter(|buffer| buffer.cpus.iter().any(|(_, place)| !place.is_empty()))
    {
        let clock = clock_of(&buffer.name, buffer.clock.as_deref(), &header.options);
        let earlier_boot = header.options.earlier_boots.contains(&buffer.name);
        match groups.iter_mut().find(|group| group.clock == clock && !group.earlier_boot && !earlier_boot) {
            Some(group) => group.buffers.push(buffer),
            None => groups.push(Group { clock, earlier_boot, buffers: vec![buffer] }),
        }
    }
    if groups.is_empty() {
        let clock =
            clock_of("", header.buffers.first().and_then(|top| top.clock.as_deref()), &header.options);
        groups.push(Group { clock, earlier_boot: false, buffers: Vec::new() });
    }
    groups.sort_by_key(|group| group.earlier_boot);
    groups
}

/// trace-cmd labels every buffer with one clock, and with `local` if it was not told which. The
/// kernel's own words outrank that: the top instance's `trace_clock`, and each buffer's statistics.
fn clock_of(instance: &str, label: Option<&str>, options: &Options) -> Clock {
    let top = options.trace_clock.as_deref().and_then(clock::selected);
    let label = label.map(|label| if label == "tsc2nsec" { "x86-tsc" } else { label });
    let converted = options.tsc_rate.map(|_| "x86-tsc");
    let candidates = match label {
        Some("local") | None if instance.is_empty() => [top, converted, label],
        _ => [label, top, converted],
    };
    let own_statistics = options.statistics.iter().filter(|statistics| statistics.buffer == instance);
    let in_ticks = own_statistics.filter_map(|statistics| statistics.in_ticks).next();
    let fits = |clock: &Clock| in_ticks.is_none_or(|in_ticks| in_ticks == (clock.rate != Some(Rate::ONE)));
    let found = candidates.into_iter().flatten().map(clock::named).find(fits);
    let mut clock = found.unwrap_or_else(|| clock::unnamed(in_ticks == Some(true)));
    if clock.kind == ClockKind::Cycles {
        clock.rate = options.tsc_rate;
    }
    clock
}

impl Group<'_> {
    /// The file's ids and offsets describe the clock that it was recorded with: the first group's.
    pub fn describe(&self, header: &Header, is_first: bool, is_alone: bool) -> About {
        let options = &header.options;
        let mut about = About::new(Format::TraceDat, Domain::Kernel, self.clock.clone());
        about.format_detail = match header.compression {
            Compression::None => format!("version {}", header.version),
            method => format!("version {}, {}", header.version, method.name()),
        };
        about.machine = options.machine.clone();
        about.machine.cpus = options.cpu_count;
        if let Some(buffer) = self.buffers.first().filter(|_| !is_alone) {
            about.part = Some(if buffer.name.is_empty() { "top".to_owned() } else { buffer.name.clone() });
        }
        if is_first {
            about.notices.clone_from(&header.notices);
        }
        if self.earlier_boot {
            about.notices.push(
                "These events are from an earlier boot, so their addresses are shown without names."
                    .to_owned(),
            );
            // `mono` of another boot is not this one's `mono`.
            about.clock.kind = ClockKind::Unknown;
        } else if is_first {
            about.declared = options.declared.clone();
            // trace-cmd takes a stamp for nanoseconds here, whatever the clock.
            if let Some(nanoseconds) = options.date.filter(|_| self.clock.rate == Some(Rate::ONE)) {
                let origin = "trace-cmd's --date";
                about.declared.wall_offsets.push(WallOffset { nanoseconds, measured_at: None, origin });
            }
        }
        about.notices.extend(self.buffers.iter().filter_map(|buffer| dropped_events(buffer, options)));
        about
    }
}

fn dropped_events(buffer: &Buffer, options: &Options) -> Option<String> {
    let cpus = options.statistics.iter().filter(|statistics| statistics.buffer == buffer.name);
    let count = cpus.fold(0, |sum: u64, statistics| sum.saturating_add(statistics.dropped));
    let (events, buffer) = (counted(count, "event"), of_buffer(buffer));
    (count > 0).then(|| {
        format!("The kernel dropped {events}{buffer} for want of room, at times that it did not note.")
    })
}

#[cfg(test)]
mod tests {
    use super::super::options::CpuStatistics;
    use super::*;

    fn clock(instance: &str, label: Option<&str>, top: &str, in_ticks: Option<bool>) -> String {
        let statistics =
            vec![CpuStatistics { buffer: instance.to_owned(), cpu: 0, in_ticks, events: 1, dropped: 0 }];
        let options =
            Options { trace_clock: Some(format!("global {top} counter")), statistics, ..Options::default() };
        let clock = clock_of(instance, label, &options);
        format!("{}{}", clock.name, if clock.rate.is_none() { " in ticks" } else { "" })
    }

    #[test]
    fn the_kernels_words_outrank_a_default_label() {
        assert_eq!(clock("", Some("local"), "[x86-tsc]", None), "x86-tsc in ticks");
        assert_eq!(clock("inner", Some("local"), "[x86-tsc]", Some(true)), "x86-tsc in ticks");
        assert_eq!(clock("inner", Some("local"), "[mono]", Some(true)), "unknown in ticks");
        assert_eq!(clock("inner", Some("tsc2nsec"), "[x86-tsc]", Some(false)), "unknown");
    }

    #[test]
    fn a_label_that_nothing_contradicts_stands() {
        assert_eq!(clock("inner", Some("boot"), "[x86-tsc]", None), "boot");
        assert_eq!(clock("", Some("mono"), "[local]", Some(false)), "mono");
        assert_eq!(clock("", None, "", None), "unknown");
    }
}
