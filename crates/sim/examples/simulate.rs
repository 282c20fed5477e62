//! Writes a large simulated recording for benchmarks:
//!
//!     cargo run --release -p syncline-sim --example simulate -- PRESET FOLDER [SCALE]
//!
//! SCALE multiplies the recording's length.

use std::error::Error;
use std::path::Path;

use syncline_sim::{ClockModel, Events, Load, MS, Recorded, SECOND, Scenario, Timing, Vm};

const USAGE: &str = "usage: simulate PRESET FOLDER [SCALE]
  big          a host and a guest with 2 CPUs each and recorded offsets; 11 million events
  ten-minutes  10 minutes of a drifting guest with 16 vCPUs, with scheduler events and no recorded offsets
  many-cpus    a host and a guest with 256 CPUs each
  many-guests  50 guests with 2 vCPUs each and no recorded offsets
  repaired     a host with 64 CPUs that loses events, and two guests whose recorded offsets are wrong
  nested       four levels of guests with recorded offsets";

fn preset(name: &str) -> Option<Scenario> {
    let host = |cpus| Vm { load: Load::Idle, ..Vm::new("host", cpus) };
    let guest = |name: &str, cpus, number: i64| {
        let clock =
            ClockModel { drift_ppm: 13.0 - number as f64, ..ClockModel::at((9 + 3601 * number) * SECOND) };
        Vm { clock, ..Vm::new(name, cpus) }
    };
    let quiet = |vm| Vm { load: Load::Idle, tick: 4 * MS, ..vm };
    let recorded = |vm| Vm { recorded: Recorded::Exact, ..vm };
    let (length, timing, host) = match name {
        "big" => (207 * SECOND, Timing::EMULATED, host(2).hosting(recorded(guest("web", 2, 0)))),
        "ten-minutes" => {
            let lean = |vm| Vm { events: Events::Scheduler, ..quiet(vm) };
            (600 * SECOND, Timing::HARDWARE, lean(host(16)).hosting(lean(guest("web", 16, 0))))
        }
        "many-cpus" => (2 * SECOND, Timing::HARDWARE, host(256).hosting(quiet(guest("web", 256, 0)))),
        "many-guests" => {
            let guests = (0..50).map(|number| quiet(guest(&format!("vm{number}"), 2, number))).collect();
            (3 * SECOND, Timing::HARDWARE, Vm { guests, ..host(32) })
        }
        "repaired" => {
            let off = |name, number, by| Vm { recorded: Recorded::Off(by), ..guest(name, 1, number) };
            let host = Vm { lost: vec![200 * MS..210 * MS; 1], ..quiet(host(64)) };
            (400 * MS, Timing::EMULATED, host.hosting(off("web", 0, MS / 2)).hosting(off("db", 1, -MS / 4)))
        }
        "nested" => {
            let level = |number| recorded(quiet(guest(&format!("level{number}"), 2, number)));
            let guests = (1..4).rev().fold(level(4), |inner, number| level(number).hosting(inner));
            (SECOND, Timing::HARDWARE, host(2).hosting(guests))
        }
        _ => return None,
    };
    Some(Scenario { seed: 1, length, timing, host })
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let scenario = arguments.first().and_then(|name| preset(name));
    let (Some(mut scenario), Some(folder)) = (scenario, arguments.get(1)) else {
        eprintln!("{USAGE}");
        std::process::exit(2);
    };
    if let Some(scale) = arguments.get(2) {
        scenario.length = (scenario.length as f64 * scale.parse::<f64>()?) as i64;
    }
    std::fs::create_dir_all(folder)?;
    for path in scenario.write(Path::new(folder))? {
        println!("{}", path.display());
    }
    Ok(())
}
