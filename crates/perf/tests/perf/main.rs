mod damage;
mod forms;
mod recordings;
mod symbols;
mod writer;

use std::io::Write;
use std::path::{Path, PathBuf};

use syncline_event::{Block, Event, ReadError, Source, Value};
use syncline_perf::{Options, Perf};

fn sample_file(name: &str) -> Vec<u8> {
    std::fs::read(PathBuf::from("../../samples").join(name).join("perf.data")).unwrap()
}

fn open_with(bytes: &[u8], options: &Options) -> Result<Perf, ReadError> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Perf::open(Path::new("perf.data"), file, options)
}

fn open(bytes: &[u8]) -> Perf {
    open_with(bytes, &Options::default()).unwrap()
}

fn blocks(perf: &Perf) -> impl Iterator<Item = Block> {
    (0..perf.block_count()).map(|index| {
        let mut block = Block::default();
        perf.read_block(index, &mut block).unwrap();
        block
    })
}

fn each<T>(perf: &Perf, mut describe: impl FnMut(Event) -> T) -> Vec<T> {
    blocks(perf).flat_map(|block| block.events().map(&mut describe).collect::<Vec<_>>()).collect()
}

fn stamps(perf: &Perf) -> Vec<i64> {
    each(perf, |event| event.record.stamp.unwrap().get())
}

fn texts(perf: &Perf) -> Vec<String> {
    each(perf, |event| {
        let mut text = Vec::new();
        perf.write_text(event, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    })
}

fn field<'a>(perf: &'a Perf, event: Event<'a>, name: &str) -> Value<'a> {
    perf.field(event, perf.kind(event).field_index(name).unwrap())
}
