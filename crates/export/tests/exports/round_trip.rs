//! A Perfetto export, read and aligned again.

use syncline_align::{Alignment, ErrorSpread, align};
use syncline_event::{Input, ReadError, Value};
use syncline_sim::{ClockModel, MS, SECOND, Scenario, Script, Vm};
use syncline_timeline::{Entry, Filter, Timeline};

use crate::perfetto::export;
use crate::side_by_side;

fn read_again(inputs: &[Input], alignment: &Alignment, filter: &Filter) -> (Vec<Input>, Alignment) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, export(inputs, alignment, filter).0).unwrap();
    let again = syncline_input::open(&[file.path()], &Default::default()).unwrap();
    let alignment = align(&again, &Default::default()).unwrap();
    (again, alignment)
}

fn each<T>(inputs: &[Input], alignment: &Alignment, mut see: impl FnMut(&Entry) -> T) -> Vec<T> {
    let mut all = Vec::new();
    let visit = |entry: Entry| {
        all.push(see(&entry));
        Ok::<(), ReadError>(())
    };
    Timeline::new(inputs, alignment).unwrap().visit(&Default::default(), visit).unwrap();
    all
}

#[test]
fn every_event_keeps_its_time_and_gets_no_tighter_bound() {
    let inputs =
        Scenario::pair(1, 100 * MS, Vm { clock: ClockModel::at(SECOND), ..Vm::new("web", 2) }).run().inputs;
    let alignment = align(&inputs, &Default::default()).unwrap();
    let (again, realigned) = read_again(&inputs, &alignment, &Filter::default());
    assert_eq!(realigned.machines, alignment.machines);
    let see = |entry: &Entry| {
        let (record, placed) = (entry.event.record, entry.placed.unwrap());
        let field = |name| entry.source().integer(entry.event, entry.kind().field_index(name)?);
        let fields = ["next_pid", "prev_state", "pid", "exit_reason", "val"].map(field);
        (
            (placed.time, entry.machine(), record.cpu, record.tid, entry.kind().name.clone(), fields),
            placed.error.unwrap(),
        )
    };
    let (old, new) = (each(&inputs, &alignment, see), each(&again, &realigned, see));
    let widest = old.iter().map(|event| event.1).max().unwrap();
    assert!(old.len() == new.len() && old.len() > 1000 && widest > 0);
    for (old, new) in old.iter().zip(&new) {
        assert_eq!(old.0, new.0);
        assert!(old.1 <= new.1 && new.1 <= widest + 2, "{old:?} became {new:?}");
    }
}

#[test]
fn the_inputs_of_one_machine_keep_their_own_bounds_and_holes() {
    let mut kernel = Script::kernel("host.dat");
    kernel.sched_switch(10, 0, 0, 0, 7).lost(0, Some(5)).sched_switch(90, 0, 7, 0, 0);
    let (mut near, mut guessed) = (Script::log("near.log"), Script::log("guessed.log"));
    near.line(20, Some(7), "first\nsecond");
    guessed.line(30, None, "somewhere");
    let inputs = [kernel.input(), near.input(), guessed.input()];
    let mut alignment = side_by_side(&inputs);
    alignment.inputs[1].finding.error = Some(ErrorSpread { median: 1, max: 500 });
    alignment.inputs[2].finding.error = None;

    let (again, realigned) = read_again(&inputs, &alignment, &Filter::default());
    let see = |entry: &Entry| {
        let message = entry
            .kind()
            .field_index("message")
            .map_or(Value::Null, |it| entry.source().field(entry.event, it));
        (entry.position.time.0, entry.placed.unwrap().error, message.as_text().map(String::from))
    };
    let expected = [
        (10, Some(0), None),
        (20, Some(500), Some("first\nsecond")),
        (30, None, Some("somewhere")),
        (90, Some(0), None),
    ];
    assert_eq!(each(&again, &realigned, see), expected.map(|it| (it.0, it.1, it.2.map(String::from))));
    assert_eq!((realigned.machines.len(), again[1].about().part.as_deref()), (1, Some("near.log")));
    assert_eq!(realigned.inputs[0].survey.losses, alignment.inputs[0].survey.losses);
}

#[test]
fn some_of_the_switches_are_not_taken_for_all() {
    let mut kernel = Script::kernel("host.dat");
    kernel.sched_switch(10, 0, 7, 0, 0).sched_switch(20, 0, 0, 0, 8).sched_switch(30, 0, 8, 0, 0);
    kernel.sched_switch(40, 0, 0, 0, 7);
    let inputs = [kernel.input()];
    let filter = Filter { text: Some("pid=7".into()), ..Filter::default() };
    let (again, _) = read_again(&inputs, &side_by_side(&inputs), &filter);
    let schedule = syncline_kernel::Schedule::of(&*again[0].source).unwrap();
    assert_eq!(schedule.running(0, syncline_clock::Stamp::new(25).unwrap()), None);
}
