//! Turns the decoded parts into sources, each with its description.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use syncline_event::text::counted;
use syncline_event::{About, Clock, ClockKind, Domain, Exported, Format, Loss, Machine, Rounding, SortShort};

use crate::budget::Budget;
use crate::clocks::ClockKey;
use crate::context::{self, Omitted};
use crate::fault::{Fault, Result};
use crate::import::{Export, Importer};
use crate::manifest::Hole;
use crate::parts::{Part, PartKey, Writer};
use crate::proto::clock_id;
use crate::source::{Located, Perfetto};
use crate::streams::Stream;

pub fn sources(path: &Path, mut importer: Importer, mut notices: Vec<String>) -> Result<Vec<Perfetto>> {
    notices.extend(omissions(&importer.omitted));
    let mut parts = std::mem::take(&mut importer.parts.0);
    parts.retain(|_, part| part.writers.values().any(|writer| writer.stream.latest.is_some()));
    if parts.is_empty() {
        let said: String = notices.iter().map(|notice| format!(" {notice}")).collect();
        return Err(Fault::Refused(format!(
            "it is a Perfetto trace with no ftrace events and no track events.{said}"
        )));
    }
    let keys: Vec<PartKey> = parts.keys().copied().collect();
    if let Some(Export { manifest, .. }) = &importer.export
        && !keys.iter().filter_map(|key| key.input).any(|input| manifest.inputs[input].error == Some(0))
    {
        notices.push("It was exported without its reference, so bounds are relative to the estimated times of its first input.".into());
    }
    let mut described = Vec::new();
    for (key, mut part) in parts {
        let mut writers: Vec<_> = part.writers.drain().collect();
        writers.sort_short_by_key(|(key, _)| *key);
        let streams = writers.into_iter().map(|(_, writer)| finish(writer, &mut importer));
        let mut streams = streams.collect::<Result<Vec<_>>>()?;
        let mut about = about(&importer, key, &keys, &mut part);
        if let Some((export, input)) = importer.export.as_ref().zip(key.input) {
            as_exported(&mut about, export, input, key, &keys);
            add_holes(&mut streams, export, input, &mut importer.budget)?;
        }
        // The notices are of the whole file.
        about.notices.splice(..0, notices.drain(..));
        described.push((key, about, part.slice_kinds, streams));
    }
    let spool = Arc::new(importer.blocks.spool);
    let threads: Vec<_> =
        importer.machines.into_iter().map(|machine| Arc::new(machine.threads.finish())).collect();
    let source = |(key, about, slice_kinds, streams): (PartKey, _, _, Vec<Stream>)| {
        let blocks = (0..).zip(streams).flat_map(|(stream, Stream { cpu, producer, blocks, .. })| {
            blocks.into_iter().map(move |extent| Located { stream, cpu, producer, extent })
        });
        Perfetto {
            path: path.into(),
            about,
            spool: Arc::clone(&spool),
            blocks: blocks.collect(),
            threads: threads[key.machine].clone(),
            slice_kinds,
            vocabulary: OnceLock::new(),
        }
    };
    Ok(described.into_iter().map(source).collect())
}

/// Perfetto reads one CPU's buffer after another. So where a recording lost its start or its end, some CPUs lack
/// events for a time that others cover. Without a mark, such a CPU would seem to have run one thread all that time.
fn finish(writer: Writer, importer: &mut Importer) -> Result<Stream> {
    let (mut stream, omitted) = (writer.stream, &importer.omitted);
    let cpu = stream.cpu;
    if cpu.is_some() && (omitted.discarded_end || omitted.is_cut_short) {
        importer.blocks.mark_loss(&mut stream, &mut importer.budget)?;
    }
    importer.blocks.flush(&mut stream)?;
    let lacks_start = cpu.is_some() && omitted.overwrote_start && !writer.shows_missing_start;
    if let Some(first) = stream.blocks.first_mut().filter(|_| lacks_start) {
        first.dated_losses.push(Loss { cpu, after: None, before: None, position: 0, count: None });
    }
    Ok(stream)
}

fn about(importer: &Importer, key: PartKey, keys: &[PartKey], part: &mut Part) -> About {
    let machine = &importer.machines[key.machine];
    // A converted or synthetic trace has no snapshot, so its clock is unknown.
    let is_unnamed = key.is_track_events
        && key.clock == ClockKey::Builtin(clock_id::BOOTTIME)
        && !importer.names_its_clock();
    let mut clock = if is_unnamed { ClockKey::Unknown } else { key.clock }.clock();
    clock.resolution = clock.resolution.max(part.resolution);
    let mut about =
        About::new(Format::Perfetto, if key.is_track_events { Domain::User } else { Domain::Kernel }, clock);
    about.format_detail = if key.is_track_events { "track events" } else { "ftrace events" }.into();
    about.part = (key != keys[0]).then(|| part_name(machine, key, keys));
    about.kinds = std::mem::take(&mut part.kinds.all);
    about.has_spans = part.has_spans;
    let text = |bytes: &Option<Vec<u8>>| {
        bytes.as_deref().filter(|it| !it.is_empty()).map(|it| String::from_utf8_lossy(it).into())
    };
    let kernel = machine.info.utsname.clone().unwrap_or_default();
    about.machine = Machine {
        hostname: text(&machine.info.machine_name),
        boot_id: None,
        kernel_release: text(&kernel.release),
        architecture: text(&kernel.machine),
        cpus: machine.info.num_cpus,
    };
    about.declared.machine_in_file = Some(key.machine as u32);
    machine.snapshots.declare(key.clock, &mut about.declared);
    if let ClockKey::Converted(_) = key.clock {
        about.clock.rounding = Rounding::Either;
        about.declared.doubt = Some("the program's own clock kept the offset of its latest snapshot");
    }
    about
}

/// The name that distinguishes a part from the others of its file.
fn part_name(machine: &context::Machine, key: PartKey, keys: &[PartKey]) -> String {
    let is_peer =
        |other: &&PartKey| (other.machine, other.is_track_events) == (key.machine, key.is_track_events);
    let name = match machine.info.machine_name() {
        [] => format!("machine-{}", machine.id),
        name => String::from_utf8_lossy(name).into(),
    };
    let clock = if let ClockKey::Converted(_) = key.clock { "custom-" } else { "" }.to_owned()
        + &key.clock.clock().name;
    let words = [
        (key.machine != keys[0].machine).then_some(name),
        key.is_track_events.then(|| "tracks".into()),
        (keys.iter().filter(is_peer).count() > 1).then_some(clock),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join("-")
}

/// The stamps in an export are estimates on the timeline, and not readings of a machine's clock.
fn as_exported(
    about: &mut About,
    Export { manifest, .. }: &Export,
    input: usize,
    key: PartKey,
    keys: &[PartKey],
) {
    let exported = &manifest.inputs[input];
    let machine = &manifest.machines[exported.machine];
    about.format_detail = "exported by Syncline".into();
    let is_second = key.is_track_events && keys.iter().any(|other| other.input == key.input && *other != key);
    about.part = Some(format!("{}{}", exported.name, if is_second { "-tracks" } else { "" }));
    // A log's or a span's stamp need not have been taken by the thread that it names.
    about.domain = if key.is_track_events { Domain::Other } else { Domain::Kernel };
    about.clock = Clock::nanoseconds("timeline", ClockKind::Unknown);
    about.clock.rate = about.clock.rate.filter(|_| !manifest.counts_ticks);
    about.machine = Machine {
        hostname: Some(machine.name.clone()),
        kernel_release: exported.kernel_release.clone(),
        architecture: exported.architecture.clone(),
        ..Machine::default()
    };
    let declared = &mut about.declared;
    declared.machine_in_file = Some(exported.machine as u32);
    declared.exported = Some(Exported {
        error: exported.error,
        host: machine.parent.map(|host| host as u32),
        vcpus: machine.vcpus.clone(),
    });
    // The snapshot's wall clock is that of the reference's machine.
    if !manifest.has_wall_clock || manifest.counts_ticks || exported.error != Some(0) {
        declared.wall_offsets.clear();
    }
    if exported.is_thinned && !key.is_track_events {
        about.notices.push(format!(
            "Only some events of {} were exported, so all of it is treated as incomplete.",
            exported.name
        ));
    }
}

/// Gives each hole to the block that holds the first event after it.
fn add_holes(streams: &mut [Stream], export: &Export, input: usize, budget: &mut Budget) -> Result {
    let first = streams.iter().filter_map(|stream| stream.earliest).min();
    let last = streams.iter().filter_map(|stream| stream.latest).max();
    let is_thinned =
        export.manifest.inputs[input].is_thinned && streams.iter().any(|stream| stream.cpu.is_some());
    let whole = Hole { input: None, cpu: None, count: None, start: first.unwrap_or_default(), end: last };
    let holes = export.holes.iter().filter(|hole| hole.input.is_none_or(|its| its == input as u64));
    for hole in holes.chain(is_thinned.then_some(&whole)) {
        budget.expand(streams.len())?;
        let mut count = hole.count;
        for stream in streams
            .iter_mut()
            .filter(|stream| hole.cpu.is_none_or(|cpu| stream.cpu.map(u64::from) == Some(cpu)))
        {
            let before = hole.end.or(last);
            let index = stream
                .blocks
                .partition_point(|block| block.latest < before)
                .min(stream.blocks.len().saturating_sub(1));
            let loss =
                Loss { cpu: stream.cpu, after: Some(hole.start), before, position: 0, count: count.take() };
            budget.keep(0)?;
            stream.blocks.get_mut(index).into_iter().for_each(|block| block.dated_losses.push(loss.clone()));
        }
    }
    Ok(())
}

fn omissions(omitted: &Omitted) -> impl Iterator<Item = String> {
    let count =
        |count: u64, noun: &str, say: fn(String) -> String| (count > 0).then(|| say(counted(count, noun)));
    let unread: Vec<_> = omitted
        .unread
        .iter()
        .map(|(what, &count)| format!("{what} ({})", counted(count, "packet")))
        .collect();
    let unavailable = Vec::from_iter(omitted.unavailable.iter().copied());
    [
        count(omitted.with_no_state, "track event", |it| {
            format!("Left out {it} whose names and clock were in packets that are missing.")
        }),
        count(omitted.with_no_clock, "track event", |it| {
            format!("Left out {it} with no timestamp, or on a clock that no earlier snapshot defines.")
        }),
        count(omitted.arguments, "argument", |it| {
            format!("Left out {it} of track events, which have too many different names.")
        }),
        count(omitted.refused_by_kernel, "event", |it| {
            format!(
                "The kernel dropped {it}, and the trace does not show where. Raise ftrace's `buffer_size_kb`."
            )
        }),
        omitted
            .overwrote_start
            .then(|| "Perfetto's buffer filled up, and the start of the recording was overwritten.".into()),
        omitted
            .discarded_end
            .then(|| "Perfetto's buffer filled up, and the end of the recording was discarded.".into()),
        (!unavailable.is_empty()).then(|| format!("Perfetto could not record {}.", unavailable.join(", "))),
        (!unread.is_empty()).then(|| format!("Not read: {}.", unread.join(", "))),
    ]
    .into_iter()
    .flatten()
}
