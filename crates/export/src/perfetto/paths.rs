//! Critical paths: a group for each span, with a track for each thread and a flow through its steps.

use rustc_hash::FxHashMap;
use syncline_clock::Time;
use syncline_event::Value;
use syncline_latency::Explanation;
use syncline_perfetto::proto::TrackEvent;

use super::packets::{Packets, annotation, named};

/// Draws the steps that lie between the two times.
pub(super) fn draw(packets: &mut Packets, explanation: &Explanation, (first, last): (Time, Time)) {
    let group = packets.group(&format!("Why {}", explanation.span.title()));
    let (flow, mut tracks) = (u64::from(packets.new_id()), FxHashMap::default());
    let text = |name, text: &str| annotation(name, &Value::Text(text.into()));
    let slice = |packets: &mut Packets, track, (from, to): (i64, i64), event| {
        let (from, to) = (Time(from).max(first), Time(to).min(last));
        if from < to {
            packets.event(track, from, TrackEvent::SLICE_BEGIN, event);
            packets.event(track, to, TrackEvent::SLICE_END, TrackEvent::default());
        }
    };
    let whole = packets.child(group, "span", None);
    slice(
        packets,
        whole,
        (explanation.span.begin, explanation.span.end),
        named(&explanation.sentence, Vec::new()),
    );
    for step in explanation.outline(usize::MAX) {
        let name = format!("{}: {}", step.machine, step.place());
        let track = *tracks.entry(name).or_insert_with_key(|name| packets.child(group, name, None));
        let mut fields = vec![text("kind", step.kind.name())];
        fields.extend(step.link.as_ref().and_then(|link| link.text()).map(|link| text("then", &link)));
        fields.extend(step.doubt.map(|doubt| text("doubt", doubt)));
        slice(
            packets,
            track,
            (step.from, step.to),
            TrackEvent { flow_ids: vec![flow], ..named(&step.what, fields) },
        );
    }
}
