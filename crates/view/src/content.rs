//! What each kind of track holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use syncline_event::Domain;
use syncline_event::text::grouped;

use crate::Error;
use crate::grid::{Offset, Span};
use crate::index::piece::{Piece, Pieces, Role, Tag};
use crate::index::series::Series;
use crate::index::slices::Slice;
use crate::index::spans::Spans;
use crate::index::states::{States, on_physical_cpus, stolen};
use crate::stage::Stage;
use crate::track::Track;

pub struct Content {
    pub rows: Vec<Row>,
    pub series: Option<Series>,
}

pub struct Row {
    pub name: String,
    pub detail: String,
    pub machine: usize,
    /// What was recorded.
    pub span: Option<Span>,
    pub lanes: BTreeMap<Role, Spans>,
}

/// A name, and what follows it in smaller type.
type Title = (String, String);

impl Row {
    fn new((name, detail): Title, machine: usize, span: Option<Span>, layers: &[&Pieces]) -> Self {
        let mut lanes = BTreeMap::<Role, Spans>::new();
        for piece in layers.iter().flat_map(|layer| layer.iter()) {
            lanes.entry(piece.tag.role()).or_default().push(piece);
        }
        Self { name, detail, machine, span, lanes }
    }

    fn of_input(stage: &Stage, title: Title, input: usize, layers: &[&Pieces]) -> Self {
        Self::new(title, stage.alignment.inputs[input].machine, stage.span_of([input]), layers)
    }
}

pub fn of(states: &States, track: &Track) -> Result<Arc<Content>, Error> {
    states.stage.contents.get(track.clone(), || build(states, track))
}

fn build(states: &States, track: &Track) -> Result<Content, Error> {
    let (stage, mut title) = (states.stage, track.title(states));
    let plot = |title, input, series| Content {
        rows: vec![Row::of_input(stage, title, input, &[])],
        series: Some(series),
    };
    let rows = match *track {
        Track::Cpu { machine, cpu } => cpu_rows(states, title, machine, cpu, false),
        Track::Vcpu { machine, cpu } => cpu_rows(states, title, machine, cpu, true),
        Track::Thread { machine, tid } => {
            let own = states.of_thread(machine, tid);
            vec![thread_row(states, title, machine, &own, &states.of_hosts(machine, &own))]
        }
        Track::Events { input } => vec![Row::of_input(stage, title, input, &[&losses(stage, [input], None)])],
        Track::Slices { input, ref owner } => slice_rows(stage, title, input, owner)?,
        Track::Field(ref probe) => return Ok(plot(title, probe.input, Series::of_field(stage, probe)?)),
        Track::Delay(ref start, ref end) => {
            let (series, error) = Series::of_delay(stage, start, end)?;
            if start.input != end.input {
                let bound =
                    error.map_or_else(|| " unknown".into(), |error| stage.alignment.unit.bound(error));
                title.1 += &format!(", ±{bound}");
            }
            return Ok(plot(title, start.input, series));
        }
    };
    Ok(Content { rows, series: None })
}

fn thread_row(states: &States, title: Title, machine: usize, own: &Pieces, hosts: &[(usize, Pieces)]) -> Row {
    Row::new(title, machine, states.span(machine), &[&on_physical_cpus(own, hosts), &stolen(own, hosts)])
}

fn cpu_rows(states: &States, title: Title, machine: usize, cpu: u32, with_hosts: bool) -> Vec<Row> {
    let (stage, tasks) = (states.stage, states.of_cpu(machine, cpu));
    let always = Piece { start: Offset::MIN, end: Offset::MAX, tag: Tag::Running(None), cpu: Some(cpu) };
    let hosts = states.of_hosts(machine, &[always].into_iter().collect());
    let kernels =
        stage.inputs_of(machine).filter(|&input| stage.inputs[input].about().domain == Domain::Kernel);
    let layers = [
        &tasks,
        &states.interrupts(machine, cpu),
        &stolen(&tasks, &hosts),
        &losses(stage, kernels, Some(cpu)),
    ];
    let mut rows = vec![Row::new(title, machine, states.span(machine), &layers)];
    for (level, (host, pieces)) in hosts.iter().enumerate().filter(|_| with_hosts) {
        // Not the thread's name: QEMU's "CPU 0/KVM" reads as a CPU of the host.
        let detail = match stage.host_thread(machine, cpu).filter(|_| level == 0) {
            Some((_, tid)) => format!("thread {tid}"),
            None => "the vCPU in use".into(),
        };
        let title = (format!("↳ {}", stage.alignment.machines[*host].name), detail);
        rows.push(thread_row(states, title, *host, pieces, &hosts[level + 1..]));
    }
    rows
}

fn slice_rows(stage: &Stage, mut title: Title, input: usize, owner: &str) -> Result<Vec<Row>, Error> {
    let slices = stage.slices(input)?;
    let track = slices.track(owner).ok_or_else(|| Error::question("These inputs have no such track."))?;
    if track.unshown > 0 {
        title.1 = format!("{} not drawn; {}", grouped(track.unshown as u64), title.1);
    }
    let piece = |&index: &u32| {
        let Slice { span: (start, end), name, .. } = slices.all[index as usize];
        Piece::off_cpu(start, end, Tag::Slice { input: input as u32, name, index: Some(index) })
    };
    let row = |indices: &Vec<u32>| {
        Row::of_input(stage, std::mem::take(&mut title), input, &[&indices.iter().map(piece).collect()])
    };
    Ok(track.rows.iter().map(row).collect())
}

/// When the inputs lost events, on `cpu` if one is given.
fn losses(stage: &Stage, inputs: impl IntoIterator<Item = usize>, cpu: Option<u32>) -> Pieces {
    let spans = inputs.into_iter().flat_map(|input| {
        let aligned = &stage.alignment.inputs[input];
        let here =
            aligned.survey.losses.iter().filter(move |loss| cpu.zip(loss.cpu).is_none_or(|(a, b)| a == b));
        here.filter_map(|loss| aligned.lost_span(loss))
    });
    let pieces = spans.map(|(from, to)| (stage.offset(from), stage.offset(to)));
    Pieces::sorted(pieces.map(|(from, to)| Piece::off_cpu(from, to.max(from + 1), Tag::Lost)).collect())
}
