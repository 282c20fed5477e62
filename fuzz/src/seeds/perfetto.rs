//! The start of a real trace, plain and compressed, and a few track events.

use prost::Message;
use syncline_perfetto::manifest::{ExportedInput, ExportedMachine, Manifest};
use syncline_perfetto::proto::*;

pub fn files() -> Vec<Vec<u8>> {
    let real = std::fs::read(super::in_project("crates/perfetto/tests/fixtures/web.pftrace")).unwrap();
    let start = &real[..12_000];
    let mut compressed = Vec::new();
    let mut packet = Vec::new();
    prost::encoding::bytes::encode(133, &zstd::encode_all(start, 1).unwrap(), &mut packet);
    prost::encoding::bytes::encode(1, &packet, &mut compressed);
    vec![start.into(), compressed, tracks(), [manifest(), tracks()].concat(), container()]
}

fn packet(data: Data, rest: TracePacket) -> Vec<u8> {
    let packet =
        TracePacket { data: Some(data), trusted_packet_sequence_id: Some(1), timestamp: Some(5), ..rest };
    Trace { packet: Some(packet) }.encode_to_vec()
}

fn tracks() -> Vec<u8> {
    let clock = |id, is_incremental| Clock {
        clock_id: Some(id),
        timestamp: Some(1000),
        is_incremental: Some(is_incremental),
        unit_multiplier_ns: Some(1),
    };
    let clocks = vec![clock(6, false), clock(1, false), clock(3, false), clock(64, true), clock(200, false)];
    let names = vec![InternedString { iid: Some(1), text: Some("a".into()) }];
    let start = TracePacket {
        sequence_flags: Some(TracePacket::STATE_CLEARED),
        trace_packet_defaults: Some(TracePacketDefaults {
            timestamp_clock_id: Some(64),
            ..Default::default()
        }),
        interned_data: Some(InternedData {
            event_names: names.clone(),
            debug_annotation_names: names,
            ..Default::default()
        }),
        ..Default::default()
    };
    let thread = Some(ThreadDescriptor { pid: Some(1), tid: Some(2), ..Default::default() });
    let plain =
        DebugAnnotation { name_iid: Some(1), value: Some(AnnotationValue::Int(3)), ..Default::default() };
    let event = |kind| TrackEvent {
        r#type: Some(kind),
        name_iid: Some(1),
        track_uuid: Some(7),
        counter_value: Some(1),
        legacy_event: Some(LegacyEvent {
            phase: Some(b'X'.into()),
            duration_us: Some(2),
            ..Default::default()
        }),
        debug_annotations: vec![
            plain.clone(),
            DebugAnnotation { dict_entries: vec![plain.clone()], ..Default::default() },
        ],
        ..Default::default()
    };
    let track = Data::TrackDescriptor(TrackDescriptor { uuid: Some(7), thread, ..Default::default() });
    let rest = [track].into_iter().chain((0..5).map(event).map(Data::TrackEvent));
    let snapshot = packet(Data::ClockSnapshot(ClockSnapshot { clocks, primary_trace_clock: Some(6) }), start);
    snapshot.into_iter().chain(rest.flat_map(|data| packet(data, TracePacket::default()))).collect()
}

/// A counter of a thread in a PID namespace, and the process list that has the thread's real id.
fn container() -> Vec<u8> {
    let thread = Some(ThreadDescriptor { pid: Some(1), tid: Some(2), ..Default::default() });
    let counter = Some(CounterDescriptor { unit_multiplier: Some(8), ..Default::default() });
    let track = TrackDescriptor { uuid: Some(7), thread, counter, ..Default::default() };
    let value =
        TrackEvent { r#type: Some(4), track_uuid: Some(7), counter_value: Some(1), ..Default::default() };
    let processes = vec![Process { pid: Some(70), nspid: vec![1], ..Default::default() }];
    let threads = vec![Thread { tid: Some(71), tgid: Some(70), nstid: vec![2], name: None }];
    let list = ProcessTree { processes, threads };
    let mut trace = Vec::new();
    for data in [Data::TrackDescriptor(track), Data::TrackEvent(value), Data::ProcessTree(list)] {
        let mut packet =
            TracePacket { data: Some(data), timestamp: Some(5), ..Default::default() }.encode_to_vec();
        prost::encoding::int32::encode(79, &70, &mut packet);
        prost::encoding::bytes::encode(1, &packet, &mut trace);
    }
    trace
}

fn manifest() -> Vec<u8> {
    let machines = vec![ExportedMachine { name: "a".into(), parent: None, vcpus: vec![(0, 1)] }];
    let input = ExportedInput {
        name: "a".into(),
        machine: 0,
        kernel_release: None,
        architecture: None,
        kind: None,
        error: Some(1),
        is_thinned: true,
    };
    let manifest = Manifest { counts_ticks: false, has_wall_clock: true, machines, inputs: vec![input] };
    packet(Data::TraceAttributes(manifest.to_attributes()), TracePacket::default())
}
