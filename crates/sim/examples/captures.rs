//! Writes the captures of a client and a server for benchmarks, each with so many packets:
//!
//!     cargo run --release -p syncline-sim --example captures -- FOLDER PACKETS

use std::error::Error;
use std::path::Path;

use fastrand::Rng;
use syncline_sim::{Call, CaptureStyle, MS, SECOND, US, tcp_frames};

const START: i64 = 1_700_000_000 * SECOND;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, folder, packets] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: captures FOLDER PACKETS".into());
    };
    let starts = (0..packets.parse::<i64>()? / 2).map(|number| START + number * MS);
    let [client, mut server] = tcp_frames(&Call::at(starts, 50 * US, &mut Rng::with_seed(1)), 1, true);
    server.iter_mut().for_each(|frame| frame.stamp += 3 * SECOND + (frame.stamp - START) / 25_000);
    std::fs::create_dir_all(folder)?;
    for (name, frames) in [("client.pcap", client), ("server.pcap", server)] {
        std::fs::write(Path::new(folder).join(name), CaptureStyle::TCPDUMP.write(&frames))?;
    }
    Ok(())
}
