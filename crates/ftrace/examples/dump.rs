//! Prints a trace's description and its events, stream by stream: `cargo run --example dump trace.dat`.

use std::error::Error;
use std::fs::File;
use std::io::{Read, Write, stdout};
use std::path::PathBuf;

use syncline_event::{Block, Source};
use syncline_ftrace::{FtraceText, TraceDat, recognises_text};

fn main() -> Result<(), Box<dyn Error>> {
    let path = PathBuf::from(std::env::args_os().nth(1).ok_or("give a trace.dat, or ftrace text")?);
    let mut head = Vec::new();
    File::open(&path)?.take(4096).read_to_end(&mut head)?;
    if recognises_text(&head) {
        return dump(&FtraceText::open(&path, File::open(&path)?)?);
    }
    for trace in TraceDat::open(&path, File::open(&path)?)? {
        dump(&trace)?;
    }
    Ok(())
}

fn dump(source: &dyn Source) -> Result<(), Box<dyn Error>> {
    let about = source.about();
    eprintln!("{:?}\n{:?}\n{:?}", about.machine, about.clock, about.notices);
    let (mut block, mut text) = (Block::default(), Vec::new());
    for index in 0..source.block_count() {
        source.read_block(index, &mut block)?;
        text.clear();
        for event in block.events() {
            let (cpu, stamp) = (event.record.cpu.unwrap_or(0), event.record.stamp.unwrap_or_default());
            write!(text, "[{cpu:03}] {} {}: ", stamp.get(), source.kind(event).name)?;
            source.write_text(event, &mut text);
            text.push(b'\n');
        }
        stdout().write_all(&text)?;
    }
    Ok(())
}
