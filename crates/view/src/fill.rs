//! Fills each kind of track.
//!
//! The tracks of CPUs and threads are filled from the start of the recording, a few windows of the model at a
//! time, so that the page can show what there is so far.

use std::sync::{Arc, PoisonError};

use syncline_event::Domain;
use syncline_event::text::grouped;
use syncline_execution::{Detail, Model, Period};

use crate::Error;
use crate::index::content::{Content, Row, Shared, Title};
use crate::index::piece::{Piece, Pieces, Tag};
use crate::index::series::Series;
use crate::index::slices::Slice;
use crate::states::States;
use crate::track::Track;
use crate::view_cache::ViewCache;

/// How many windows a step reads for each core. The page waits for that long, so the first step reads far less.
const WINDOWS_PER_STEP: usize = 2;

/// As far as it has been filled.
pub fn content_of(cache: &ViewCache, track: &Track) -> Result<Arc<Shared>, Error> {
    cache.contents.get(track.clone(), || Ok(Shared::new(start(cache, track)?)))
}

/// Fills the next few windows of those of the tracks that are furthest behind.
pub fn advance(cache: &ViewCache, tracks: &[Track]) -> Result<(), Error> {
    let mut all = Vec::<(&Track, Arc<Shared>)>::new();
    for track in tracks.iter().filter(|track| track.shows_model()) {
        if all.iter().all(|(other, _)| *other != track) {
            all.push((track, content_of(cache, track)?));
        }
    }
    if all.iter().all(|(_, content)| content.read().unread.is_none()) {
        return Ok(());
    }
    let (execution, _turn) =
        (cache.execution()?, cache.filling.lock().unwrap_or_else(PoisonError::into_inner));
    let Some(start) = all.iter().filter_map(|(_, content)| content.read().unread).min() else {
        return Ok(());
    };
    // A step ends where other tracks have got to, so that they all go on together.
    let ahead = all.iter().filter_map(|(_, content)| content.read().unread).filter(|&it| it > start).min();
    let end = match start == Period::ALWAYS.start {
        true => execution.briefly_around(start).end,
        false => (0..WINDOWS_PER_STEP * rayon::current_num_threads())
            .fold(start, |it, _| execution.a_window_after(it)),
    };
    let end = end.min(ahead.unwrap_or(Period::ALWAYS.end));
    all.retain(|(_, content)| content.read().unread == Some(start));
    let of_window = |model: &Model, _: &[Period]| {
        let states = States::new(cache, model);
        Ok::<_, Error>((model.period.end, Vec::from_iter(all.iter().map(|(track, _)| states.layers(track)))))
    };
    execution.with_detail(Detail { errors: false, ..Detail::WALKS }).sweep(
        &[Period::new(start, end)],
        of_window,
        |(end, tracks)| {
            for ((_, content), rows) in all.iter().zip(tracks) {
                let mut content = content.write();
                for (row, layers) in content.rows.iter_mut().zip(rows) {
                    layers.iter().for_each(|pieces| row.extend(pieces));
                }
                content.unread = (end < Period::ALWAYS.end).then_some(end);
            }
            Ok(())
        },
    )
}

/// With none of the model's states yet.
fn start(cache: &ViewCache, track: &Track) -> Result<Content, Error> {
    let mut title = track.title(cache)?;
    let plot = |title, input, series| Content {
        rows: vec![Row::of_input(cache, title, input, &Pieces::default())],
        series: Some(series),
        unread: None,
    };
    let rows = match *track {
        Track::Cpu { machine, cpu } => vec![cpu_row(cache, title, machine, cpu)?],
        Track::Vcpu { machine, cpu } => {
            let mut rows = vec![cpu_row(cache, title, machine, cpu)?];
            for host in cache.hosts_of(machine) {
                // Not the thread's name: QEMU's "CPU 0/KVM" reads as a CPU of the host.
                let detail = match cache.host_thread(machine, cpu).filter(|_| rows.len() == 1) {
                    Some((_, tid)) => format!("thread {tid}"),
                    None => "the vCPU in use".into(),
                };
                let title = (format!("↳ {}", cache.alignment.machines[host].name), detail);
                rows.push(Row::new(title, host, cache.scheduled_span(host)?, &Pieces::default()));
            }
            rows
        }
        Track::Thread { machine, .. } => {
            vec![Row::new(title, machine, cache.scheduled_span(machine)?, &Pieces::default())]
        }
        Track::Events { input } => vec![Row::of_input(cache, title, input, &losses(cache, [input], None))],
        Track::Slices { input, ref owner } => slice_rows(cache, title, input, owner)?,
        Track::Field(ref probe) => return Ok(plot(title, probe.input, Series::of_field(cache, probe)?)),
        Track::Delay(ref start, ref end) => {
            let (series, error) = Series::of_delay(cache, start, end)?;
            if start.input != end.input {
                let bound =
                    error.map_or_else(|| " unknown".into(), |error| cache.alignment.unit.bound(error));
                title.1 += &format!(", ±{bound}");
            }
            return Ok(plot(title, start.input, series));
        }
    };
    Ok(Content { rows, series: None, unread: track.shows_model().then_some(Period::ALWAYS.start) })
}

fn cpu_row(cache: &ViewCache, title: Title, machine: usize, cpu: u32) -> Result<Row, Error> {
    let kernels =
        cache.inputs_of(machine).filter(|&input| cache.inputs[input].about().domain == Domain::Kernel);
    Ok(Row::new(title, machine, cache.scheduled_span(machine)?, &losses(cache, kernels, Some(cpu))))
}

fn slice_rows(cache: &ViewCache, mut title: Title, input: usize, owner: &str) -> Result<Vec<Row>, Error> {
    let slices = cache.slices(input)?;
    let track = slices.track(owner).ok_or_else(|| Error::question("These inputs have no such track."))?;
    if track.unshown > 0 {
        title.1 = format!("{} not drawn; {}", grouped(track.unshown as u64), title.1);
    }
    let piece = |&index: &u32| {
        let Slice { span: (start, end), name, .. } = slices.all[index as usize];
        Piece::off_cpu(start, end, Tag::Slice { input: input as u32, name, index: Some(index) })
    };
    let row = |indices: &Vec<u32>| {
        Row::of_input(cache, std::mem::take(&mut title), input, &indices.iter().map(piece).collect())
    };
    Ok(track.rows.iter().map(row).collect())
}

/// When the inputs lost events, on `cpu` if one is given.
fn losses(cache: &ViewCache, inputs: impl IntoIterator<Item = usize>, cpu: Option<u32>) -> Pieces {
    let spans = inputs.into_iter().flat_map(|input| {
        let aligned = &cache.alignment.inputs[input];
        let here =
            aligned.survey.losses.iter().filter(move |loss| cpu.zip(loss.cpu).is_none_or(|(a, b)| a == b));
        here.filter_map(|loss| aligned.lost_span(loss))
    });
    let pieces = spans.map(|(from, to)| (cache.offset(from), cache.offset(to)));
    Pieces::sorted(pieces.map(|(from, to)| Piece::off_cpu(from, to.max(from + 1), Tag::Lost)).collect())
}
