//! Real recordings, against what `perf script` prints for them.

use syncline_event::{ClockKind, Source};

use crate::{each, field, open, sample_file, stamps, texts};

#[test]
fn tracepoints_have_their_own_names_fields_and_text() {
    let perf = open(&sample_file("perf-clock-step"));
    let switches = each(&perf, |event| {
        let kind = perf.kind(event);
        ((&*kind.system, &*kind.name) == ("sched", "sched_switch"))
            .then(|| field(&perf, event, "prev_pid").as_integer() == event.record.tid.map(i64::from))
    });
    assert_eq!(switches.len(), 9739);
    assert_eq!(switches.into_iter().flatten().collect::<Vec<_>>(), [true; 2517]);
    assert_eq!(
        texts(&perf)[0],
        "prev_comm=perf prev_pid=124 prev_prio=120 prev_state=R+ ==> next_comm=migration/0 next_pid=16 next_prio=0"
    );
    assert_eq!(perf.about().kinds[4].name, "cpu-clock");
}

#[test]
fn threads_belong_to_their_process() {
    let perf = open(&sample_file("perf-clock-step"));
    let workers: Vec<_> = (1..1000)
        .filter(|&tid| perf.thread_name(tid).is_some_and(|name| name.starts_with("worker-")))
        .collect();
    let processes = workers.iter().map(|&tid| perf.thread_name(perf.process_of(tid).unwrap()));
    assert_eq!(processes.collect::<Vec<_>>(), [Some("shop"); 3]);
}

#[test]
fn a_compressed_recording_declares_its_clock_and_time_of_day() {
    let perf = open(&sample_file("perf-tod"));
    let (about, stamps) = (perf.about(), stamps(&perf));
    assert_eq!((stamps.len(), stamps.iter().min()), (4423, Some(&7_826_471_844)));
    assert_eq!((about.clock.kind, about.machine.cpus), (ClockKind::Monotonic, Some(2)));
    let [offset] = &about.declared.wall_offsets[..] else { panic!("not one offset") };
    assert_eq!(offset.measured_at.unwrap().get() + offset.nanoseconds, 1_798_710_969_262_224_000);
    assert!(about.declared.readings.is_empty() && about.notices.is_empty());
}
