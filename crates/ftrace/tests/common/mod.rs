use std::fs::File;
use std::io::Write;

use syncline_event::{Block, Loss, ReadError, Source};

pub fn file_of(bytes: &[u8]) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    file
}

/// Each event as `cpu stamp comm-tid name: text`, and the losses. Decodes every field on the way.
pub fn read_all(source: &dyn Source) -> Result<(Vec<String>, Vec<Loss>), ReadError> {
    let (mut block, mut lines, mut losses) = (Block::default(), Vec::new(), Vec::new());
    for index in 0..source.block_count() {
        source.read_block(index, &mut block)?;
        losses.append(&mut block.losses);
        for event in block.events() {
            source.visit_fields(event, &mut |name, value| {
                let index = source.kind(event).field_index(name).unwrap();
                std::hint::black_box((value, source.field(event, index), source.integer(event, index)));
            });
            let mut text = Vec::new();
            source.write_text(event, &mut text);
            let (cpu, stamp) =
                (event.record.cpu.map_or(-1, i64::from), event.record.stamp.map_or(-1, |stamp| stamp.get()));
            let (comm, tid) = (source.comm(event).unwrap_or_default(), event.record.tid.unwrap_or(-1));
            let (name, text) = (&source.kind(event).name, String::from_utf8_lossy(&text));
            lines.push(format!("{cpu} {stamp} {comm}-{tid} {name}: {text}"));
        }
    }
    Ok((lines, losses))
}
