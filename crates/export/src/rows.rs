//! Events as the rows of a table, for Parquet and for data frames.

use syncline_event::KindId;
use syncline_event::text::lossy;
use syncline_timeline::{
    Batch, Entry, FieldCache, Thread, ThreadCache, Timeline, push_fields_and_decoded, push_stack,
};

/// A row for each event of a batch, with the values that `report --format jsonl` gives it.
///
/// Most rows repeat the thread or the fields of an earlier one, so those are stored once and referred to.
pub struct Rows<'t> {
    timeline: &'t Timeline<'t>,
    time: Times,
    error: Times,
    wall_microseconds: Times,
    wall_nanoseconds: Times,
    raw: Times,
    /// For each row, an index into `threads`.
    thread_indices: Vec<u32>,
    threads: Vec<ThreadRow>,
    comms: Texts,
    /// For each row, an index into `kinds`, `fields`, `decoded` and `texts`.
    content_indices: Vec<u32>,
    /// An input, and one of its kinds.
    kinds: Vec<(usize, KindId)>,
    fields: Texts,
    decoded: Texts,
    texts: Texts,
    /// For each row, an index into `stacks`, whose first stands for none.
    stack_indices: Vec<u32>,
    stacks: Texts,
}

struct ThreadRow {
    input: usize,
    cpu: Option<u32>,
    tid: Option<i32>,
    pid: Option<i32>,
    has_comm: bool,
    is_uncertain: bool,
}

/// The values of one column. `None` is null.
pub enum Column<'a> {
    Times(&'a Times),
    Integers(Indexed<'a, i64>),
    Booleans(Indexed<'a, bool>),
    Texts(Indexed<'a, &'a str>),
}

/// A number or a null for each row. Nulls are rare or else come in long runs, so they are stored apart.
pub struct Times {
    known: Vec<i64>,
    /// For each run of nulls, how many known values precede it, and its length.
    nulls: Vec<(usize, usize)>,
}

impl Times {
    /// The value of each row.
    pub fn iter(&self) -> impl Iterator<Item = Option<i64>> {
        let mut start = 0;
        self.nulls.iter().copied().chain([(self.known.len(), 0)]).flat_map(move |(end, nulls)| {
            let known = &self.known[std::mem::replace(&mut start, end)..end];
            known.iter().copied().map(Some).chain(std::iter::repeat_n(None, nulls))
        })
    }

    /// The values that are not null.
    pub fn known(&self) -> &[i64] {
        &self.known
    }

    fn with_capacity(rows: usize) -> Self {
        Self { known: Vec::with_capacity(rows), nulls: Vec::new() }
    }

    #[inline(always)]
    fn push(&mut self, value: Option<i64>) {
        match (value, self.nulls.last_mut()) {
            (Some(value), _) => self.known.push(value),
            (None, Some((place, length))) if *place == self.known.len() => *length += 1,
            (None, _) => self.nulls.push((self.known.len(), 1)),
        }
    }
}

/// Row `n` has the value `values[indices[n]]`. A value can be listed more than once.
pub struct Indexed<'a, T> {
    pub values: Vec<Option<T>>,
    pub indices: &'a [u32],
}

impl<T: Copy> Indexed<'_, T> {
    /// The value of each row.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<T>> {
        self.indices.iter().map(|&index| self.values[index as usize])
    }
}

impl<'t> Rows<'t> {
    /// The names of the columns, in order. `wall` is in microseconds since the Unix epoch.
    #[rustfmt::skip]
    pub const COLUMNS: [&'static str; 19] = [
        "time", "error", "wall", "wall_ns", "input", "part", "raw", "machine", "cpu", "tid", "pid", "comm",
        "thread_uncertain", "system", "event", "fields", "stack", "decoded", "text",
    ];

    /// `batch` must be of this `timeline`.
    pub fn of(timeline: &'t Timeline<'t>, batch: &Batch) -> Self {
        let mut rows = Self::with_capacity(timeline, batch.len());
        let (mut threads, mut contents) = (ThreadCache::default(), FieldCache::default());
        let mut index = Vec::new();
        for entry in batch.entries() {
            rows.add_times(&entry);
            let thread = *threads.get(&entry, || rows.add_thread(&entry));
            rows.thread_indices.push(thread);
            index.clear();
            contents.append(&entry, &mut index, |index| index.extend(rows.add_content(&entry).to_ne_bytes()));
            rows.content_indices.extend(index.first_chunk().copied().map(u32::from_ne_bytes));
            let stack = rows.add_stack(&entry);
            rows.stack_indices.push(stack);
        }
        rows
    }

    /// A table with no rows, whose columns still have their types.
    pub fn empty(timeline: &'t Timeline<'t>) -> Self {
        Self::with_capacity(timeline, 0)
    }

    pub fn len(&self) -> usize {
        self.thread_indices.len()
    }

    pub fn is_empty(&self) -> bool {
        self.thread_indices.is_empty()
    }

    /// How much memory its texts take.
    pub fn text_bytes(&self) -> usize {
        [&self.comms, &self.fields, &self.decoded, &self.texts, &self.stacks]
            .iter()
            .map(|it| it.bytes.len())
            .sum()
    }

    /// `None` unless `name` is one of [`COLUMNS`](Self::COLUMNS).
    pub fn column(&self, name: &str) -> Option<Column<'_>> {
        let Timeline { inputs, alignment, .. } = self.timeline;
        let kinds = self.kinds.iter().map(|&(input, kind)| &inputs[input].about().kinds[kind as usize]);
        let by_content = |values| Column::Texts(Indexed { values, indices: &self.content_indices });
        Some(match name {
            "time" => Column::Times(&self.time),
            "error" => Column::Times(&self.error),
            "wall" => Column::Times(&self.wall_microseconds),
            "wall_ns" => Column::Times(&self.wall_nanoseconds),
            "raw" => Column::Times(&self.raw),
            "input" => Column::Texts(self.by_thread(&|it| Some(&*inputs[it.input].name))),
            "part" => Column::Texts(self.by_thread(&|it| inputs[it.input].about().part.as_deref())),
            "machine" => Column::Texts(
                self.by_thread(&|it| Some(&*alignment.machines[alignment.inputs[it.input].machine].name)),
            ),
            "cpu" => Column::Integers(self.by_thread(&|it| it.cpu.map(i64::from))),
            "tid" => Column::Integers(self.by_thread(&|it| it.tid.map(i64::from))),
            "pid" => Column::Integers(self.by_thread(&|it| it.pid.map(i64::from))),
            "comm" => {
                let comms = self.comms.all().into_iter().zip(&self.threads);
                let values = comms.map(|(comm, thread)| comm.filter(|_| thread.has_comm)).collect();
                Column::Texts(Indexed { values, indices: &self.thread_indices })
            }
            "thread_uncertain" => Column::Booleans(self.by_thread(&|it| Some(it.is_uncertain))),
            "system" => {
                by_content(kinds.map(|kind| Some(&*kind.system).filter(|it| !it.is_empty())).collect())
            }
            "event" => by_content(kinds.map(|kind| Some(&*kind.name)).collect()),
            "fields" => by_content(self.fields.all()),
            "decoded" => by_content(self.decoded.all()),
            "text" => by_content(self.texts.all()),
            "stack" => {
                let values = [None].into_iter().chain(self.stacks.all()).collect();
                Column::Texts(Indexed { values, indices: &self.stack_indices })
            }
            _ => return None,
        })
    }

    fn by_thread<T>(&self, value: &dyn Fn(&ThreadRow) -> Option<T>) -> Indexed<'_, T> {
        Indexed { values: self.threads.iter().map(value).collect(), indices: &self.thread_indices }
    }

    fn with_capacity(timeline: &'t Timeline<'t>, rows: usize) -> Self {
        Self {
            timeline,
            time: Times::with_capacity(rows),
            error: Times::with_capacity(rows),
            wall_microseconds: Times::with_capacity(rows),
            wall_nanoseconds: Times::with_capacity(rows),
            raw: Times::with_capacity(rows),
            thread_indices: Vec::with_capacity(rows),
            threads: Vec::new(),
            comms: Texts::default(),
            content_indices: Vec::with_capacity(rows),
            kinds: Vec::new(),
            fields: Texts::default(),
            decoded: Texts::default(),
            texts: Texts::default(),
            stack_indices: Vec::with_capacity(rows),
            stacks: Texts::default(),
        }
    }

    #[inline]
    fn add_times(&mut self, entry: &Entry) {
        let wall = entry.wall().map(|wall| wall.0);
        self.time.push(entry.placed.map(|placed| placed.time.0));
        self.error.push(entry.placed.and_then(|placed| i64::try_from(placed.error?).ok()));
        self.wall_microseconds.push(wall.map(|nanoseconds| nanoseconds.div_euclid(1000)));
        self.wall_nanoseconds.push(wall);
        self.raw.push(entry.event.record.stamp.map(|stamp| stamp.get()));
    }

    /// This and the next two return the index of what they add.
    #[inline(never)]
    fn add_thread(&mut self, entry: &Entry) -> u32 {
        let Thread { tid, process: pid, comm, uncertain: is_uncertain } = entry.thread();
        let (input, cpu) = (entry.position.input, entry.event.record.cpu);
        self.threads.push(ThreadRow { input, cpu, tid, pid, has_comm: comm.is_some(), is_uncertain });
        self.comms.bytes.extend_from_slice(comm.unwrap_or_default().as_bytes());
        self.comms.end_text()
    }

    #[inline(never)]
    fn add_content(&mut self, entry: &Entry) -> u32 {
        self.kinds.push((entry.position.input, entry.event.record.kind));
        push_fields_and_decoded(entry, &mut self.fields.bytes, &mut self.decoded.bytes);
        self.fields.end_text();
        self.decoded.end_text();
        let (bytes, start) = (&mut self.texts.bytes, self.texts.ends.last().copied().unwrap_or(0));
        entry.source().write_text(entry.event, bytes);
        if let std::borrow::Cow::Owned(valid) = lossy(&bytes[start..]) {
            bytes.truncate(start);
            bytes.extend_from_slice(valid.as_bytes());
        }
        self.texts.end_text()
    }

    #[inline]
    fn add_stack(&mut self, entry: &Entry) -> u32 {
        let frames = entry.source().stack(entry.event);
        if frames.is_empty() {
            return 0;
        }
        push_stack(&frames, &mut self.stacks.bytes);
        self.stacks.end_text() + 1
    }
}

/// Texts in UTF-8, one after another.
#[derive(Default)]
struct Texts {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Texts {
    /// Ends the text that has been appended to `bytes`, and returns its index.
    fn end_text(&mut self) -> u32 {
        self.ends.push(self.bytes.len());
        self.ends.len() as u32 - 1
    }

    fn all(&self) -> Vec<Option<&str>> {
        let (all, mut start) = (str::from_utf8(&self.bytes).expect("each text is valid"), 0);
        self.ends.iter().map(|&end| Some(&all[std::mem::replace(&mut start, end)..end])).collect()
    }
}
