//! A simulation's files hold what its inputs in memory do.

use std::fs::File;

use syncline_event::{Block, Source, Survey};
use syncline_ftrace::TraceDat;
use syncline_ftrace::write::{Header, Version};
use syncline_sim::{Change, ClockModel, Counter, MS, Recorded, Scenario, Vm};
use syncline_tracepoint::{Abi, ByteOrder};

fn lines(source: &dyn Source) -> Vec<String> {
    let (mut lines, mut block) = (Vec::new(), Block::default());
    for index in 0..source.block_count() {
        source.read_block(index, &mut block).unwrap();
        for event in block.events() {
            let (record, kind) = (event.record, source.kind(event));
            let mut line =
                format!("{:?} {:?} {:?} {}:{}", record.stamp, record.cpu, record.tid, kind.system, kind.name);
            source.visit_fields(event, &mut |name, value| line += &format!(" {name}={value:?}"));
            lines.push(line);
        }
    }
    lines
}

#[test]
fn files_match_the_inputs_in_memory() {
    let counter = Counter::Tsc { hertz: 2_600_000_000, declared: true };
    let clock = ClockModel { counter, changes: vec![(4 * MS, Change::Step(-MS))], ..ClockModel::default() };
    let mut scenario =
        Scenario::pair(1, 10 * MS, Vm { clock, recorded: Recorded::Ends, ..Vm::new("web", 2) });
    scenario.host.lost.push(2 * MS..3 * MS);
    let old = Header {
        version: Version::Six,
        abi: Abi { order: ByteOrder::Big, long_bytes: 4 },
        ..Header::default()
    };
    for form in [Header::default(), old] {
        let folder = tempfile::tempdir().unwrap();
        let (paths, inputs) = (scenario.write_as(folder.path(), &form).unwrap(), scenario.run().inputs);
        assert_eq!(paths.len(), 2);
        for (path, input) in paths.iter().zip(&inputs) {
            let file = TraceDat::open(path, File::open(path).unwrap()).unwrap().remove(0);
            assert!(lines(&file) == lines(&*input.source));
            assert_eq!(Survey::of(&file).unwrap().losses, Survey::of(&*input.source).unwrap().losses);
            assert_eq!(file.about().declared, input.about().declared);
            assert_eq!(
                (&file.about().clock, &file.about().machine),
                (&input.about().clock, &input.about().machine)
            );
        }
    }
}
