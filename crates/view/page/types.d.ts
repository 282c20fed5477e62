// Written from the Rust types by `UPDATE_TYPES=1 cargo test -p syncline-view --lib`. Do not edit.
// A time is a number of the timeline's units since `Overview.origin`, so that it stays exact in a double.
// A value that can pass 2^53 is a string of digits.

/**
 * Only the content is sent. The names tell the page's types which question it belongs to.
 */
export type Answer = { "overview": Overview } | { "catalogue": Array<Listed> } | { "kinds": Array<Array<Kind>> } | { "graph": Graph } | { "ticks": Array<Array<Ticks>> } | { "spot": Finds } | { "rows": Rows } | { "event": Details } | { "locate": number } | { "search": Match } | { "nearest": EventId | null } | { "filter": [number, number] | null } | { "moment": Moment } | { "wall": TimeOfDay | null } | { "offenders": Array<Offender> } | { "clock": ClockPlot } | { "stalls": Stalls } | { "offers": Array<Offer> } | { "latency": Latency } | { "why": CriticalPath } | { "flame": Array<Frame> };

export type Axis = { kind: AxisKind,
/**
 * Of times of day: `Asia/Tokyo` or `+09:00`.
 */
zone: string, };

export type AxisKind = "relative" | "clock" | "wall";

/**
 * The lengths from `from` up to `to`.
 */
export type Bucket = { from: number, to: number, count: number, longest: [number, number] | null, };

/**
 * How far the input's clock is ahead of one that runs evenly, so that a step forward goes up.
 */
export type ClockPlot = {
/**
 * A time, the estimate, its bound, and the recorded alignment.
 */
samples: Array<[number, number, number | null, number | null]>,
/**
 * A time, a limit, and whether it is an upper one.
 */
evidence: Array<[number, number, boolean]>, };

export type Column = { isNumber: boolean,
/**
 * The first is the heading.
 */
cells: Array<string>, };

export type CriticalPath = { span: [number, number], headline: string, sentence: string,
/**
 * Each with its length, the longest first.
 */
causes: Array<[number, string]>, notes: Array<string>, steps: Array<PathStep>,
/**
 * Those that have most of its time, by machine.
 */
tracks: Array<Array<string>>, };

export type Details = { wholeText: string, raw: string | null, fields: Array<[string, string]>,
/**
 * Each frame's function, and its place in its module.
 */
stack: Array<[string, string]>,
/**
 * The span that it begins or ends.
 */
slice: [number, number] | null,
/**
 * Whether a program recorded it, so that "Why?" can be asked of it.
 */
canBeExplained: boolean, time: number | null, error: number | null, wall: TimeOfDay | null, cpu: number | null, tid: number | null, comm: string | null,
/**
 * The thread was inferred, and may be another.
 */
uncertain: boolean, name: string, text: string, input: number, ordinal: number, };

export type Drawing = { rows: Array<Row>, series: Series | null,
/**
 * From when the track has yet to be read. Each question reads some more.
 */
unread: number | null, problem: string | null, };

export type Errors = { median: number, max: number, };

export type EventId = { input: number, ordinal: number, };

export type FilterOption = { name: string, help: string,
/**
 * Whether commas separate its values.
 */
isList: boolean, };

export type Finds = {
/**
 * Sentences on the bar that is there.
 */
notes: Array<string>,
/**
 * The time on a CPU, or in the guest, that holds the instant.
 */
window: [number, number] | null,
/**
 * Those of a plot's point or of a slice: one, or a first and a last.
 */
events: Array<EventId>, };

/**
 * A box of the flame graph. Callers come before their callees.
 */
export type Frame = { name: string, module: string, depth: number,
/**
 * How many samples lie to its left.
 */
start: number, samples: number, };

export type Graph = { drawings: Array<Drawing>, wall: Array<WallPiece>, };

/**
 * Columns of equal width. No sum of its times overflows.
 */
export type Grid = { from: number, step: number, columns: number, };

export type Impossible = { checked: number, asRecorded: number | null, aligned: number, };

export type Input = {
/**
 * Short, and no other input has it.
 */
name: string, path: string, machine: number, format: string, clock: string, events: number, span: [number, number] | null, basis: string, via: number | null,
/**
 * For each kind, how much there is and why it is evidence.
 */
evidence: Array<string>, assumptions: Array<string>, notes: Array<string>, notices: Array<string>, error: Errors | null,
/**
 * If only some events have a bound: how many have none, and the others' median.
 */
partlyBounded: [number, number] | null, recorded: Recorded | null, impossible: Impossible, setAside: number, jumps: Array<Jump>, losses: Losses, };

export type Jump = { after: number, before: number, size: number | null, };

export type Kind = { name: string, count: number,
/**
 * Its numeric fields.
 */
numbers: Array<string>, };

export type Label = { name: string, detail: string,
/**
 * That of the task that it names.
 */
track: Array<string> | null,
/**
 * For a task or a slice: which of the page's colours it has.
 */
colour: number | null, };

export type Lane = { role: Role, labels: Array<Label>,
/**
 * The spans of a column or more, each with its label.
 */
bars: Array<[number, number, number]>,
/**
 * What the shorter ones add up to: a column, a label, and thousandths of the column, rounded up.
 */
shares: Array<[number, number, number]>, };

export type Latency = { noun: string, count: number,
/**
 * How many were left out, since an end is missing or events were lost.
 */
incomplete: number, figures: Array<[string, number]>, buckets: Array<Bucket>,
/**
 * Of spans that would be drawn as one, the longest.
 */
dots: Array<[number, number]>, longest: Array<[string, [number, number]]>, };

export type Listed = { track: Array<string>, name: string, detail: string, };

export type Losses = { places: number,
/**
 * Null unless the tracer counted them at every place.
 */
events: number | null,
/**
 * The first places, in order.
 */
spans: Array<[number, number]>, };

export type Machine = { name: string, parent: number | null, };

export type Match = { total: number, position: number, event: EventId | null, };

export type Moment = { "kind": "time", time: number, spelling: string, } | { "kind": "line", event: EventId, } | { "kind": "outside", spelling: string, message: string, };

/**
 * An event that the recorded alignment makes impossible.
 */
export type Offender = { input: number, cpu: number, recorded: number, aligned: number, outside: number, };

export type Offer = { spans: Spans, title: string, count: number, };

export type Overview = { unit: "ns" | "ticks", origin: string, span: [number, number],
/**
 * As far as any placing puts an event.
 */
reach: [number, number], firstView: [number, number],
/**
 * The input whose clock is the timeline.
 */
reference: number, hasWall: boolean,
/**
 * The machine whose time of day is shown, if that is not the reference's.
 */
wallLender: number | null,
/**
 * The zone that the logs are written in.
 */
logZone: string | null, wallSteps: Array<Jump>, hasSamples: boolean, machines: Array<Machine>, inputs: Array<Input>,
/**
 * Those shown at first.
 */
tracks: Array<Array<string>>,
/**
 * The options that make up a filter.
 */
filters: Array<FilterOption>, };

export type PathLink = { isPacket: boolean, text: string | null, };

export type PathStep = { span: [number, number],
/**
 * As in the JSON of `syncline why`.
 */
kind: string,
/**
 * Whose step it is: a thread or a CPU.
 */
who: string, what: string,
/**
 * None while the path is on no thread or CPU.
 */
track: Array<string> | null,
/**
 * That of the task that had the CPU in its place.
 */
holder: Array<string> | null,
/**
 * How it leads to the next step.
 */
link: PathLink | null, doubt: string | null, };

export type Placing = "aligned" | "recorded";

export type Recorded = { method: string, worstOff: number, };

export type Request = { placing: Placing, filter: { [key in string]: string }, } & ({ "question": "overview" } | { "question": "catalogue" } | { "question": "kinds" } | { "question": "graph", grid: Grid, tracks: Array<Array<string>>, } | { "question": "ticks", grid: Grid, tracks: Array<Array<string>>, } | { "question": "spot", track: Array<string>, level: number, time: number, } | { "question": "rows", first: number, count: number, } | { "question": "event", input: number, ordinal: number, } | { "question": "locate", event: EventId | null, time: number, } | { "question": "search", event: EventId | null, time: number, text: string, steps: number, } | { "question": "nearest", input: number, cpu: number, time: number, } | { "question": "filter" } | { "question": "moment", text: string, axis: Axis, } | { "question": "wall", time: number, } | { "question": "offenders" } | { "question": "clock", input: number, } | { "question": "stalls", span: [number, number] | null, axis: Axis, whole: boolean, } | { "question": "offers" } | { "question": "latency", spans: Spans, } | { "question": "why", subject: Subject, spans: Spans | null, } | { "question": "flame", span: [number, number] | null, });

/**
 * How the page paints a tag. Later ones are painted over earlier ones.
 */
export type Role = "sleeping" | "task" | "slice" | "running" | "guest" | "exit" | "waiting" | "unrecorded" | "interrupt" | "stolen" | "lost";

export type Row = { name: string, detail: string, span: [number, number] | null, lanes: Array<Lane>, };

export type Rows = { total: number, events: Array<TraceEvent>, };

export type Section = { heading: string, tables: Array<Table>, };

export type Series = { isTime: boolean,
/**
 * For each column: the time of its greatest value, the least value, and the greatest.
 */
points: Array<[number, string, string]>, };

/**
 * A kind of span: `kind`, and for some kinds `name`, or `begin` and `end`.
 */
export type Spans = Record<string, string>;

/**
 * Where to look for a stall. Each of the last three is a track.
 */
export type StallPlace = { span: [number, number],
/**
 * Of each end.
 */
error: number | null, vcpu: Array<string> | null, task: Array<string> | null,
/**
 * The thread that had the CPU for longest, and what it ran if it is a vCPU.
 */
culprits: Array<Array<string>>, };

export type Stalls = { summary: string, sections: Array<Section>, stalls: Table,
/**
 * One for each row of `stalls`.
 */
places: Array<StallPlace>, missing: Array<string>, };

/**
 * How an event is shown.
 */
export type Style = "kernel" | "sample" | "user" | "log" | "packet";

export type Subject = { "kind": "span", from: number, to: number, } | { "kind": "thread", machine: string, tid: number, from: number, to: number, } | { "kind": "event", input: number, ordinal: number, };

export type Table = { columns: Array<Column>, unshown: number, };

export type Ticks = {
/**
 * The row of the track.
 */
level: number, style: Style,
/**
 * For each column that has events: the first one's time, their number, and the first one's row in the table.
 */
marks: Array<[number, number, number]>,
/**
 * One for each mark, if they are few.
 */
names: Array<string>, };

export type TimeOfDay = {
/**
 * Since 1970.
 */
nanoseconds: string,
/**
 * How many decimals of a second are known.
 */
digits: number, };

export type TraceEvent = { time: number | null, error: number | null, wall: TimeOfDay | null, cpu: number | null, tid: number | null, comm: string | null,
/**
 * The thread was inferred, and may be another.
 */
uncertain: boolean, name: string, text: string, input: number, ordinal: number, };

/**
 * The wall clock at both ends of a time in which it was not set.
 */
export type WallPiece = { from: number, to: number, wallFrom: string, wallTo: string,
/**
 * How far off it can be in the middle, if it is another machine's clock.
 */
error: number | null, };
