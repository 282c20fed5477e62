//! Spans, paired up again as Perfetto pairs them: an end closes the latest begin of its track.

use std::collections::BTreeMap;

use syncline_clock::Time;
use syncline_event::{About, Block, Domain, Event, Input, ReadError, Side, Source, SpanEdge, SpanId, Value};
use syncline_sim::Script;
use syncline_timeline::Filter;

use crate::perfetto::{Message, export};
use crate::side_by_side;

/// Its events are `begin` and `end`, with a `name`, and optionally an `id`, a `parent` and a `trace`.
struct Spans(Box<dyn Source>);

impl Source for Spans {
    fn about(&self) -> &About {
        self.0.about()
    }

    fn block_count(&self) -> usize {
        self.0.block_count()
    }

    fn read_block(&self, index: usize, block: &mut Block) -> Result<(), ReadError> {
        self.0.read_block(index, block)
    }

    fn field<'a>(&'a self, event: Event<'a>, index: usize) -> Value<'a> {
        self.0.field(event, index)
    }

    fn write_text(&self, event: Event<'_>, out: &mut Vec<u8>) {
        self.0.write_text(event, out);
    }

    fn span_edge<'a>(&'a self, event: Event<'a>) -> Option<SpanEdge<'a>> {
        let field = |name| self.field(event, self.kind(event).field_index(name).unwrap());
        let trace = field("trace").as_integer()? as u128;
        let id = |name| Some(SpanId { trace, span: field(name).as_integer().filter(|&id| id > 0)? as u64 });
        Some(SpanEdge {
            side: if self.kind(event).name == "begin" { Side::Begin } else { Side::End },
            name: field("name").as_text()?.to_owned().into(),
            id: id("id"),
            parent: id("parent"),
            link: None,
            role: Default::default(),
            resource: 0,
            failed: false,
            may_wait: false,
        })
    }
}

/// The begin, the end, and the trace, id and parent, where 0 is none. Its name is its index.
type Span = (i64, i64, [i64; 3]);

/// By name: the begin, the end and the name of the slice around it.
type Drawn = BTreeMap<usize, (i64, Option<i64>, Option<usize>)>;

fn draw(spans: &[Span], filter: &Filter) -> Drawn {
    let mut script = Script::user("app.json");
    script.about.has_spans = true;
    let mut edges = Vec::new();
    for (index, &(begin, end, ids)) in spans.iter().enumerate() {
        edges.extend([(begin, "begin", index, ids), (end, "end", index, ids)]);
    }
    edges.sort_by_key(|edge| edge.0);
    for (time, side, index, [trace, id, parent]) in edges {
        let fields = script.event(time, None, 5, side).text("name", &index.to_string());
        fields.int("trace", trace).int("id", id).int("parent", parent);
    }
    let input = script.input();
    let inputs = [Input { source: Box::new(Spans(input.source)), ..input }];
    let (bytes, _) = export(&inputs, &side_by_side(&inputs), filter);

    let mut packets = Message(&bytes).all(&[1]);
    packets.sort_by_key(|packet| packet.number(8));
    let (mut open, mut drawn) = (BTreeMap::<_, Vec<usize>>::new(), Drawn::new());
    for (packet, event) in packets.into_iter().filter_map(|packet| Some((packet, packet.all(&[11]).pop()?))) {
        let (time, stack) = (packet.number(8).unwrap(), open.entry(event.number(11)).or_default());
        match event.number(9) {
            _ if packet.number(10) != Some(1) => {}
            Some(1) => {
                let name = event.text(23).unwrap().parse().unwrap();
                drawn.insert(name, (time, None, stack.last().copied()));
                stack.push(name);
            }
            Some(2) => drawn.get_mut(&stack.pop().unwrap()).unwrap().1 = Some(time),
            _ => assert!(filter.ranges.is_some(), "an edge became a mark"),
        }
    }
    drawn
}

fn parents(drawn: &Drawn) -> Vec<Option<usize>> {
    drawn.values().map(|slice| slice.2).collect()
}

#[test]
fn a_span_is_drawn_inside_its_parent_and_in_no_other_request() {
    let spans = [
        (10, 100, [1, 1, 0]),
        (10, 40, [1, 2, 1]),
        (20, 90, [2, 3, 0]),
        (40, 100, [1, 4, 1]),
        (50, 60, [2, 5, 3]),
        (80, 120, [2, 6, 3]),
    ];
    assert_eq!(parents(&draw(&spans, &Filter::default())), [None, Some(0), None, Some(0), Some(2), None]);
}

#[test]
fn the_slices_of_a_thread_nest_by_time() {
    let spans = [(10, 100, [0, 0, 0]), (20, 50, [0, 7, 0]), (30, 40, [0, 0, 0]), (45, 60, [0, 8, 0])];
    assert_eq!(parents(&draw(&spans, &Filter::default())), [None, Some(0), Some(1), None]);
}

#[test]
fn every_span_keeps_its_times_however_they_overlap_and_tie() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let span = |id| {
            let begin = random.i64(0..20);
            (begin, begin + random.i64(0..12), [seed as i64 % 2, id, random.i64(0..id) * random.i64(0..2)])
        };
        let spans: Vec<Span> = (1..30).map(span).collect();
        let drawn: Vec<_> = draw(&spans, &Filter::default()).values().map(|it| (it.0, it.1)).collect();
        assert_eq!(drawn, spans.iter().map(|it| (it.0, Some(it.1))).collect::<Vec<_>>(), "seed {seed}");
    }
}

#[test]
fn a_filter_never_pairs_an_end_with_another_begin() {
    let spans = [(10, 100, [0, 0, 0]), (20, 50, [0, 0, 0]), (60, 90, [0, 0, 0])];
    let ranges = Some(vec![Time(15)..=Time(30), Time(70)..=Time(95)]);
    assert_eq!(draw(&spans, &Filter { ranges, ..Filter::default() }), [(1, (20, Some(50), None))].into());
    let ranges = Some(vec![Time(0)..=Time(15)]);
    assert_eq!(draw(&spans, &Filter { ranges, ..Filter::default() }), [(0, (10, None, None))].into());
}

#[test]
fn a_packet_is_a_mark_with_its_summary() {
    let mut script = Script::user("eth0.pcap");
    script.about.domain = Domain::Capture;
    script.event(30, None, None, "tcp").int("length", 60);
    let inputs = [script.input()];
    let (bytes, _) = export(&inputs, &side_by_side(&inputs), &Filter::default());
    let [(time, kind, mark)] = Message(&bytes).track("eth0.pcap")[..] else { panic!("not one mark") };
    assert_eq!((time, kind, mark.text(23)), (30, 3, Some("length=60")));
}
