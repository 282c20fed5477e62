//! What a file says of one group of buffers: its machine, its offsets and what it lacks.

use syncline_clock::Rate;
use syncline_event::text::counted;
use syncline_event::{About, ClockKind, Domain, Format, WallOffset};

use super::buffer::Buffer;
use super::compression::Compression;
use super::groups::Group;
use super::header::Header;
use super::options::Options;

/// The file's ids and offsets describe the clock that it was recorded with: the first group's.
pub(super) fn about(group: &Group, header: &Header, is_first: bool, is_alone: bool) -> About {
    let options = &header.options;
    let mut about = About::new(Format::TraceDat, Domain::Kernel, group.clock.clone());
    about.format_detail = match header.compression {
        Compression::None => format!("version {}", header.version),
        method => format!("version {}, {}", header.version, method.name()),
    };
    about.machine = options.machine.clone();
    about.machine.cpus = options.cpu_count;
    if let Some(buffer) = group.buffers.first().filter(|_| !is_alone) {
        about.part = Some(if buffer.name.is_empty() { "top".to_owned() } else { buffer.name.clone() });
    }
    if is_first {
        about.notices.clone_from(&header.notices);
    }
    if group.earlier_boot {
        about.notices.push(
            "These events are from an earlier boot, so their addresses are shown without names.".to_owned(),
        );
        // `mono` of another boot is not this one's `mono`.
        about.clock.kind = ClockKind::Unknown;
    } else if is_first {
        about.declared = options.declared.clone();
    }
    // trace-cmd takes a stamp for nanoseconds here, whatever the clock.
    if let Some(nanoseconds) = options.date
        && group.has_top_clock
        && group.clock.rate == Some(Rate::ONE)
    {
        let origin = "trace-cmd's --date";
        about.declared.wall_offsets.push(WallOffset { nanoseconds, measured_at: None, origin });
    }
    about.notices.extend(group.buffers.iter().filter_map(|buffer| dropped_events(buffer, options)));
    about
}

fn dropped_events(buffer: &Buffer, options: &Options) -> Option<String> {
    let count = options.statistics_of(&buffer.name)?.dropped;
    let (events, buffer) = (counted(count, "event"), buffer.mention());
    (count > 0).then(|| {
        format!("The kernel dropped {events}{buffer} because its buffer was full, and did not record when.")
    })
}
