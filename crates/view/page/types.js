// What the server sends. A time is a number of the timeline's units since `Overview.origin`, so that it
// stays exact in a double. A value that can pass 2^53 is a string of digits.

/** @typedef {[number, number]} Span */

/**
 * @typedef {object} Overview
 * @property {"ns" | "ticks"} unit
 * @property {string} origin
 * @property {Span} span
 * @property {Span} reach As far as any placing puts an event.
 * @property {Span} firstView
 * @property {boolean} hasWall
 * @property {Jump[]} wallSteps
 * @property {Machine[]} machines
 * @property {Input[]} inputs
 * @property {string[][]} tracks Those shown at first.
 * @property {{name: string, help: string}[]} filters The options that make up a filter.
 */

/** @typedef {{name: string, parent: number | null}} Machine */
/** @typedef {{after: number, before: number, size: number | null}} Jump */
/** @typedef {{name: string, count: number, numbers: string[]}} Kind */
/** @typedef {{cpu: number, recorded: number, aligned: number, outside: number}} Offender */
/** @typedef {Record<string, string>} Filter */

/**
 * @typedef {object} Input
 * @property {string} name Short, and no other input has it.
 * @property {string} path
 * @property {number} machine
 * @property {string} format
 * @property {string} clock
 * @property {number} events
 * @property {Span | null} span
 * @property {string} basis
 * @property {number | null} via
 * @property {[string, number][]} witnesses
 * @property {string[]} assumptions
 * @property {string[]} notes
 * @property {string[]} notices
 * @property {{median: number, max: number} | null} error
 * @property {{method: string, worstOff: number} | null} recorded
 * @property {{checked: number, asRecorded: number | null, aligned: number}} impossible
 * @property {number} setAside
 * @property {Jump[]} jumps
 */

/** @typedef {{from: number, step: number, columns: number}} Grid */
/** @typedef {{name: string, detail: string, track: string[] | null}} Label A task's detail is its id. */
/** @typedef {"task" | "running" | "guest" | "exit" | "waiting" | "sleeping" | "stolen" | "lost" | "unrecorded"} Role */

/**
 * @typedef {object} Lane
 * @property {Role} role
 * @property {Label[]} labels
 * @property {[start: number, end: number, label: number][]} bars Spans of a column or more.
 * @property {[column: number, label: number, thousandths: number][]} shares What the shorter ones add up to.
 */

/** @typedef {{name: string, detail: string, span: Span | null, lanes: Lane[]}} Row */
/** @typedef {{isTime: boolean, points: [time: number, least: number, most: number][]}} Series */
/** @typedef {{rows: Row[], series: Series | null, problem: string | null}} Drawing */
/** @typedef {{from: number, to: number, wallFrom: string, wallTo: string}} WallPiece */

/**
 * @typedef {object} Ticks
 * @property {number} level The row of the track.
 * @property {"kernel" | "user" | "sample" | "log"} style
 * @property {[time: number, count: number, row: number][]} marks The first event of each column.
 * @property {string[]} names One for each mark, if they are few.
 */

/** @typedef {{input: number, ordinal: number}} EventId */

/**
 * @typedef {object} TraceEvent
 * @property {number} input
 * @property {number} ordinal
 * @property {number | null} time
 * @property {number | null} error
 * @property {string | null} wall
 * @property {number | null} cpu
 * @property {number | null} tid
 * @property {string | null} comm
 * @property {boolean} uncertain The thread was inferred, and may be another.
 * @property {string} name
 * @property {string} text
 */

/** @typedef {TraceEvent & {raw: string | null, fields: [string, string][], stack: string[]}} Details */

/**
 * @typedef {object} ClockPlot
 * @property {[time: number, estimate: number, error: number | null, recorded: number | null][]} samples
 * @property {[time: number, offset: number, isUpper: boolean][]} evidence
 */

/** @typedef {{columns: {isNumber: boolean, cells: string[]}[], unshown: number}} Table */

/**
 * @typedef {object} Stalls
 * @property {string} summary
 * @property {{heading: string, tables: Table[]}[]} sections
 * @property {Table} stalls
 * @property {{span: Span, track: string[] | null}[]} places One for each row of `stalls`.
 * @property {string[]} missing
 */

/**
 * The answer to each question.
 * @typedef {object} Answers
 * @property {Overview} overview
 * @property {{track: string[], name: string, detail: string}[]} catalogue
 * @property {Kind[][]} kinds
 * @property {{drawings: Drawing[], wall: WallPiece[]}} graph
 * @property {Ticks[][]} ticks
 * @property {{total: number, events: TraceEvent[]}} rows
 * @property {Details} event
 * @property {number} locate
 * @property {EventId | null} nearest
 * @property {{total: number, position: number, event: EventId | null}} search
 * @property {Offender[][]} offenders
 * @property {ClockPlot} clock
 * @property {Stalls} stalls
 */

export {};
